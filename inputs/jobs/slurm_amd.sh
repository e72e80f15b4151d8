#!/bin/bash
# usage: sbatch slurm_amd.sh DECK [key=value ...]
# One rank for each GPU die; local rank i takes die i. With a ROCm-aware MPI, pass gpu_aware_mpi=true.
#SBATCH --job-name=miniclust
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=8
#SBATCH --gpus-per-node=8
#SBATCH --cpus-per-task=7
#SBATCH --time=02:00:00
#SBATCH --signal=USR1@300
#SBATCH --requeue
#SBATCH --open-mode=append

export OMP_NUM_THREADS=1
if [[ $* == *gpu_aware_mpi=true* ]]; then export MPICH_GPU_SUPPORT_ENABLED=1; fi # For Cray MPICH.

# On the signal, the ranks save a checkpoint and exit with 75. The job then queues again and resumes.
srun --cpus-per-task="$SLURM_CPUS_PER_TASK" --cpu-bind=cores --gpu-bind=none miniclust run "$@" --resume
status=$?
if ((status == 75)); then scontrol requeue "$SLURM_JOB_ID"; fi
exit $status
