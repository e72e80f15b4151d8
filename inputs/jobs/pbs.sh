#!/bin/bash
# usage: qsub -v DECK=run.yaml,SCRIPT=pbs.sh pbs.sh
# Two ranks a node, with 32 threads each. The mpiexec options are MPICH's; Open MPI takes
# --map-by numa:PE=32.
#PBS -N miniclust
#PBS -l select=1:ncpus=64:mpiprocs=2:ompthreads=32
#PBS -l walltime=02:00:00
#PBS -j oe
# Without -V, the job would lack the PATH and the modules of the shell that submits it.
#PBS -V

cd "$PBS_O_WORKDIR" || exit 1
export OMP_NUM_THREADS=32 OMP_PROC_BIND=spread OMP_PLACES=cores

# PBS sends no early signal, so miniclust is told the limit. Near it, the ranks save a checkpoint and exit
# with 75, and the job submits its successor.
mpiexec -n "$(wc -l <"$PBS_NODEFILE")" -bind-to core:32 miniclust run "$DECK" walltime=02:00:00 --resume
status=$?
if ((status == 75)); then qsub -v "DECK=$DECK,SCRIPT=$SCRIPT" "$SCRIPT"; fi
exit $status
