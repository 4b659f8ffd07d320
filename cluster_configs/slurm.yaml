# gsdist run experiment.toml -o results.zarr --cluster slurm.yaml
# The keys are dask-jobqueue's. Add --dry-run to see the job script.
jobqueue:
  slurm:
    cores: 8                # per job; each core runs one worker
    memory: 32GB            # per job
    walltime: "03:00:00"    # workers retire before it, and new jobs take over
    n-workers: 32           # the most workers at once; --workers overrides it

    # queue: compute        # the partition
    # account: my-project
    # interface: ib0        # a network that the login and compute nodes share
    # job-extra-directives: ["--qos=normal"]
    # job-script-prologue: ["module load python"]
