"""The commands miniclust-import, miniclust-export and miniclust-plot. They need no compiled module."""
