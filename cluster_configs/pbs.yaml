# PBS Professional, OpenPBS and Torque. Add --dry-run to see the job script.
jobqueue:
  pbs:
    cores: 8                # per job; each core runs one worker
    memory: 32GB            # per job
    walltime: "03:00:00"    # workers retire before it, and new jobs take over
    n-workers: 32           # the most workers at once; --workers overrides it
    job-extra-directives: ["-V"]    # jobs inherit your environment

    # queue: workq
    # account: my-project
    # resource-spec: nodes=1:ppn=8,mem=32gb    # Torque has no `select`
    # interface: ib0        # a network that the login and compute nodes share
