GlobalJobId = "submit#1.0#1"
ClusterId = 1
ProcId = 0
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 2
AllowPreemption = true
RemoteHost = "slot1_1@node1"
JobCurrentStartDate = 1798192800

GlobalJobId = "submit#1.1#1"
ClusterId = 1
ProcId = 1
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 2
AllowPreemption = true
RemoteHost = "slot1_2@node1"
JobCurrentStartDate = 1798192800

GlobalJobId = "submit#1.2#1"
ClusterId = 1
ProcId = 2
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 2
AllowPreemption = true
RemoteHost = "slot1_3@node1"
JobCurrentStartDate = 1798192800

GlobalJobId = "submit#1.3#1"
ClusterId = 1
ProcId = 3
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 2
AllowPreemption = true
RemoteHost = "slot1_4@node1"
JobCurrentStartDate = 1798192800

GlobalJobId = "submit#1.4#1"
ClusterId = 1
ProcId = 4
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 2
AllowPreemption = true
RemoteHost = "slot1_5@node1"
JobCurrentStartDate = 1798192800

GlobalJobId = "submit#1.5#1"
ClusterId = 1
ProcId = 5
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 2
AllowPreemption = true
RemoteHost = "slot1_6@node1"
JobCurrentStartDate = 1798192800

GlobalJobId = "submit#1.6#1"
ClusterId = 1
ProcId = 6
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 2
AllowPreemption = true
RemoteHost = "slot1_7@node1"
JobCurrentStartDate = 1798192800

GlobalJobId = "submit#1.7#1"
ClusterId = 1
ProcId = 7
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 2
AllowPreemption = true
RemoteHost = "slot1_1@node2"
JobCurrentStartDate = 1798194600

GlobalJobId = "submit#1.8#1"
ClusterId = 1
ProcId = 8
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 2
AllowPreemption = true
RemoteHost = "slot1_2@node2"
JobCurrentStartDate = 1798194600

GlobalJobId = "submit#1.9#1"
ClusterId = 1
ProcId = 9
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 2
AllowPreemption = true
RemoteHost = "slot1_3@node2"
JobCurrentStartDate = 1798194600

GlobalJobId = "submit#1.10#1"
ClusterId = 1
ProcId = 10
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 2
AllowPreemption = true
RemoteHost = "slot1_4@node2"
JobCurrentStartDate = 1798194600

GlobalJobId = "submit#1.11#1"
ClusterId = 1
ProcId = 11
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 2
AllowPreemption = true
RemoteHost = "slot1_5@node2"
JobCurrentStartDate = 1798194600

GlobalJobId = "submit#1.12#1"
ClusterId = 1
ProcId = 12
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 2
AllowPreemption = true
RemoteHost = "slot1_6@node2"
JobCurrentStartDate = 1798194600

GlobalJobId = "submit#1.13#1"
ClusterId = 1
ProcId = 13
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 2
AllowPreemption = true
RemoteHost = "slot1_7@node2"
JobCurrentStartDate = 1798194600

GlobalJobId = "submit#1.14#1"
ClusterId = 1
ProcId = 14
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 2
AllowPreemption = true
RemoteHost = "slot1_1@node3"
JobCurrentStartDate = 1798199400

GlobalJobId = "submit#1.15#1"
ClusterId = 1
ProcId = 15
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 2
AllowPreemption = true
RemoteHost = "slot1_2@node3"
JobCurrentStartDate = 1798199400

GlobalJobId = "submit#2.0#1"
ClusterId = 2
ProcId = 0
Owner = "bob"
RequestCpus = 8
RequestMemory = 8192
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 1
QDate = 1798196400
BalancerWaitUntil = 1798200600

GlobalJobId = "submit#3.0#1"
ClusterId = 3
ProcId = 0
Owner = "carol"
RequestCpus = 2
RequestMemory = 2048
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
AccountingGroup = "physics.carol"
JobStatus = 1
QDate = 1798199940
BalancerWaitUntil = 1798200600

GlobalJobId = "submit#3.1#1"
ClusterId = 3
ProcId = 1
Owner = "carol"
RequestCpus = 2
RequestMemory = 2048
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
AccountingGroup = "physics.carol"
JobStatus = 1
QDate = 1798199940
BalancerWaitUntil = 1798200600

GlobalJobId = "submit#3.2#1"
ClusterId = 3
ProcId = 2
Owner = "carol"
RequestCpus = 2
RequestMemory = 2048
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
AccountingGroup = "physics.carol"
JobStatus = 1
QDate = 1798199940
BalancerWaitUntil = 1798200600

GlobalJobId = "submit#4.0#1"
ClusterId = 4
ProcId = 0
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 1
QDate = 1798199940
BalancerWaitUntil = 1798200600

GlobalJobId = "submit#4.1#1"
ClusterId = 4
ProcId = 1
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 1
QDate = 1798199940
BalancerWaitUntil = 1798200600

GlobalJobId = "submit#4.2#1"
ClusterId = 4
ProcId = 2
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 1
QDate = 1798199940
BalancerWaitUntil = 1798200600

GlobalJobId = "submit#4.3#1"
ClusterId = 4
ProcId = 3
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 1
QDate = 1798199940
BalancerWaitUntil = 1798200600

GlobalJobId = "submit#4.4#1"
ClusterId = 4
ProcId = 4
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 1
QDate = 1798199940
BalancerWaitUntil = 1798200600

GlobalJobId = "submit#4.5#1"
ClusterId = 4
ProcId = 5
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 1
QDate = 1798199940
BalancerWaitUntil = 1798200600

GlobalJobId = "submit#4.6#1"
ClusterId = 4
ProcId = 6
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 1
QDate = 1798199940
BalancerWaitUntil = 1798200600

GlobalJobId = "submit#4.7#1"
ClusterId = 4
ProcId = 7
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 1
QDate = 1798199940
BalancerWaitUntil = 1798200600

GlobalJobId = "submit#4.8#1"
ClusterId = 4
ProcId = 8
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 1
QDate = 1798199940
BalancerWaitUntil = 1798200600

GlobalJobId = "submit#4.9#1"
ClusterId = 4
ProcId = 9
Owner = "alice"
RequestCpus = 1
RequestMemory = 1024
Requirements = true && (time() >= MY.BalancerUntil || MY.BalancerMove == "" || TARGET.Machine == MY.BalancerTarget)
JobStatus = 1
QDate = 1798199940
BalancerWaitUntil = 1798200600

