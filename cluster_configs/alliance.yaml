# Digital Research Alliance of Canada, which succeeded WestGrid and Compute Canada.
# Keep the study and the results under ~/scratch or ~/projects, and load the modules that your
# virtual environment was made with before you start gsdist: jobs inherit them.
jobqueue:
  slurm:
    account: def-CHANGEME   # your group's allocation; `sshare -U` lists yours
    cores: 8
    memory: 30GiB           # about the 4 GB per core of the ordinary nodes
    walltime: "03:00:00"    # jobs of up to three hours may run on the most nodes
    n-workers: 64           # the most workers at once; --workers overrides it
    local-directory: $SLURM_TMPDIR

    # Name no partition: the scheduler picks one from the walltime and the memory.
    # interface: ib0        # if workers cannot reach the node that runs gsdist
