depends: ["glibc >= ${GLIBC}"]
recommends: [condor]
rpm:
  group: Applications/System
