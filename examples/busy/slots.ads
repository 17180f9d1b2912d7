Name = "slot1@node1"
Machine = "node1"
LastHeardFrom = 1798200000
Cpus = 1
Memory = 1024
PartitionableSlot = true
State = "Unclaimed"
TotalSlotCpus = 8
TotalSlotMemory = 8192
Start = true && (TARGET.Owner =?= undefined || MY.BalancerGuard =!= false && MY.BalancerLimits =!= false)
Requirements = START

Name = "slot1_1@node1"
Machine = "node1"
LastHeardFrom = 1798200000
Cpus = 1
Memory = 1024
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.0#1"

Name = "slot1_2@node1"
Machine = "node1"
LastHeardFrom = 1798200000
Cpus = 1
Memory = 1024
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.1#1"

Name = "slot1_3@node1"
Machine = "node1"
LastHeardFrom = 1798200000
Cpus = 1
Memory = 1024
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.2#1"

Name = "slot1_4@node1"
Machine = "node1"
LastHeardFrom = 1798200000
Cpus = 1
Memory = 1024
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.3#1"

Name = "slot1_5@node1"
Machine = "node1"
LastHeardFrom = 1798200000
Cpus = 1
Memory = 1024
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.4#1"

Name = "slot1_6@node1"
Machine = "node1"
LastHeardFrom = 1798200000
Cpus = 1
Memory = 1024
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.5#1"

Name = "slot1_7@node1"
Machine = "node1"
LastHeardFrom = 1798200000
Cpus = 1
Memory = 1024
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.6#1"

Name = "slot1@node2"
Machine = "node2"
LastHeardFrom = 1798200000
Cpus = 1
Memory = 1024
PartitionableSlot = true
State = "Unclaimed"
TotalSlotCpus = 8
TotalSlotMemory = 8192
Start = true && (TARGET.Owner =?= undefined || MY.BalancerGuard =!= false && MY.BalancerLimits =!= false)
Requirements = START

Name = "slot1_1@node2"
Machine = "node2"
LastHeardFrom = 1798200000
Cpus = 1
Memory = 1024
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.7#1"

Name = "slot1_2@node2"
Machine = "node2"
LastHeardFrom = 1798200000
Cpus = 1
Memory = 1024
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.8#1"

Name = "slot1_3@node2"
Machine = "node2"
LastHeardFrom = 1798200000
Cpus = 1
Memory = 1024
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.9#1"

Name = "slot1_4@node2"
Machine = "node2"
LastHeardFrom = 1798200000
Cpus = 1
Memory = 1024
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.10#1"

Name = "slot1_5@node2"
Machine = "node2"
LastHeardFrom = 1798200000
Cpus = 1
Memory = 1024
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.11#1"

Name = "slot1_6@node2"
Machine = "node2"
LastHeardFrom = 1798200000
Cpus = 1
Memory = 1024
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.12#1"

Name = "slot1_7@node2"
Machine = "node2"
LastHeardFrom = 1798200000
Cpus = 1
Memory = 1024
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.13#1"

Name = "slot1@node3"
Machine = "node3"
LastHeardFrom = 1798200000
Cpus = 6
Memory = 6144
PartitionableSlot = true
State = "Unclaimed"
TotalSlotCpus = 8
TotalSlotMemory = 8192
Start = true && (TARGET.Owner =?= undefined || MY.BalancerGuard =!= false && MY.BalancerLimits =!= false)
Requirements = START

Name = "slot1_1@node3"
Machine = "node3"
LastHeardFrom = 1798200000
Cpus = 1
Memory = 1024
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.14#1"

Name = "slot1_2@node3"
Machine = "node3"
LastHeardFrom = 1798200000
Cpus = 1
Memory = 1024
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.15#1"

