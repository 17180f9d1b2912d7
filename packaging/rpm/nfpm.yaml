depends: [glibc >= 2.34]
recommends: [condor]
rpm:
  group: Applications/System
