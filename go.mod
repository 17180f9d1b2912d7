module condor-balancer

go 1.26.8
