package main

import "condor-balancer/internal/report"

const htmlUsage = "also write the result as one self-contained page to this `FILE`"

func writeSimulationPage(path string, r *report.Simulation) error { return nil }
