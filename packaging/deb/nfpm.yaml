section: admin
depends: [libc6 (>= 2.34)]
recommends: [condor]
