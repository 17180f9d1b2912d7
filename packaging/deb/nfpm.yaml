section: admin
depends: ["libc6 (>= ${GLIBC})"]
recommends: [condor]
