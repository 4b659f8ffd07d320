# HTCondor, on a pool whose nodes share a file system. Add --dry-run to see the submit file.
jobqueue:
  htcondor:
    cores: 1                # per job; small jobs find a slot soonest
    memory: 4GB             # per job
    disk: 1GB               # per job
    n-workers: 32           # the most workers at once; --workers overrides it
    job-extra-directives:
      should_transfer_files: "NO"   # match only nodes that see your files

    # HTCondor has no walltime. If your site ends long jobs, retire the workers earlier:
    # worker-extra-args: ["--lifetime", "170m"]
    # interface: eth0       # a network that the submit and execute nodes share
