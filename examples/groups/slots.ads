Name = "slot1@node1"
Machine = "node1"
LastHeardFrom = 1798200000
Cpus = 0
Memory = 0
PartitionableSlot = true
State = "Unclaimed"
TotalSlotCpus = 8
TotalSlotMemory = 8192
Start = true
Requirements = START

Name = "slot1_1@node1"
Machine = "node1"
LastHeardFrom = 1798200000
Cpus = 2
Memory = 2048
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.0#1"

Name = "slot1_2@node1"
Machine = "node1"
LastHeardFrom = 1798200000
Cpus = 2
Memory = 2048
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.1#1"

Name = "slot1_3@node1"
Machine = "node1"
LastHeardFrom = 1798200000
Cpus = 2
Memory = 2048
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.2#1"

Name = "slot1_4@node1"
Machine = "node1"
LastHeardFrom = 1798200000
Cpus = 2
Memory = 2048
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.3#1"

Name = "slot1@node2"
Machine = "node2"
LastHeardFrom = 1798200000
Cpus = 0
Memory = 0
PartitionableSlot = true
State = "Unclaimed"
TotalSlotCpus = 8
TotalSlotMemory = 8192
Start = true
Requirements = START

Name = "slot1_1@node2"
Machine = "node2"
LastHeardFrom = 1798200000
Cpus = 2
Memory = 2048
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.4#1"

Name = "slot1_2@node2"
Machine = "node2"
LastHeardFrom = 1798200000
Cpus = 2
Memory = 2048
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.5#1"

Name = "slot1_3@node2"
Machine = "node2"
LastHeardFrom = 1798200000
Cpus = 2
Memory = 2048
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.6#1"

Name = "slot1_4@node2"
Machine = "node2"
LastHeardFrom = 1798200000
Cpus = 2
Memory = 2048
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.7#1"

Name = "slot1@node3"
Machine = "node3"
LastHeardFrom = 1798200000
Cpus = 4
Memory = 4096
PartitionableSlot = true
State = "Unclaimed"
TotalSlotCpus = 8
TotalSlotMemory = 8192
Start = true
Requirements = START

Name = "slot1_1@node3"
Machine = "node3"
LastHeardFrom = 1798200000
Cpus = 2
Memory = 2048
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.8#1"

Name = "slot1_2@node3"
Machine = "node3"
LastHeardFrom = 1798200000
Cpus = 2
Memory = 2048
DynamicSlot = true
State = "Claimed"
Activity = "Busy"
GlobalJobId = "submit#1.9#1"

Name = "slot1@node4"
Machine = "node4"
LastHeardFrom = 1798200000
Cpus = 8
Memory = 8192
PartitionableSlot = true
State = "Unclaimed"
TotalSlotCpus = 8
TotalSlotMemory = 8192
NODE_IS_HEALTHY = false
Start = NODE_IS_HEALTHY =?= true
Requirements = START
