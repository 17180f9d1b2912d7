// Package negotiator is our model of HTCondor's negotiator, and of what a schedd adds to it. It does no I/O and reads
// no clock. Package match says what can start where, and this one who gets the next cores.
//
// An [Accountant] knows the groups, the submitters and the limits, and what each uses. A [Matchmaker] runs negotiation
// cycles over one, on a [Pool] that may be simulated. [Accounts] and [Model] set those up from a real pool's ads, and a
// [Projection] is what then becomes of its idle jobs. [LeftOut] lists what is not modelled.
//
// All amounts are in slot weight, which by default is cores.
package negotiator
