# IBM Spectrum LSF. Add --dry-run to see the job script.
jobqueue:
  lsf:
    cores: 8                # per job; each core runs one worker
    memory: 32GB            # per job
    walltime: "03:00"       # hours:minutes; workers retire before it, and new jobs take over
    n-workers: 32           # the most workers at once; --workers overrides it
    use-stdin: true         # bsub reads the #BSUB lines only from its standard input

    # lsf-units: mb         # the unit of -M; the default comes from the site's lsf.conf
    # queue: normal
    # project: my-project
    # interface: ib0        # a network that the login and compute nodes share
