#!/usr/bin/env bash
# The whole run in one Slurm allocation, with nothing left on the login node:
#
#     sbatch allocation.sbatch experiment.toml -o results.zarr
#
# Activate the environment that has gsdist first. Options before the script's name override the
# lines below. If the time runs out, submit the same command again and the run resumes.

#SBATCH --job-name=gsdist
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --mem-per-cpu=4G
#SBATCH --time=03:00:00
#SBATCH --output=gsdist-%j.log
# Go on if one of the other nodes fails.
#SBATCH --no-kill

# The scheduler runs here, and gsdist starts a worker on each granted core of each node with srun.
exec gsdist run "$@"
