//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const condorConfig = `RELEASE_DIR = %s
LIBEXEC = $(RELEASE_DIR)/libexec/condor
LOCAL_DIR = /condor
LOCK = /condor/lock
RUN = /condor/lock
LOCAL_CONFIG_FILE = /etc/condor/generated.conf
DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD
CONDOR_HOST = 127.0.0.1
NETWORK_INTERFACE = 127.0.0.1
NETWORK_HOSTNAME = guest.test
ENABLE_IPV6 = false
USE_SHARED_PORT = false
WANT_UDP_COMMAND_SOCKET = false
UID_DOMAIN = test
TRUST_UID_DOMAIN = true
SEC_DEFAULT_AUTHENTICATION = REQUIRED
SEC_DEFAULT_AUTHENTICATION_METHODS = FS
SEC_USE_FAMILY_SESSION = false
ALLOW_READ = *
ALLOW_WRITE = *
ALLOW_DAEMON = *
ALLOW_NEGOTIATOR = *
ALLOW_ADMINISTRATOR = *
NUM_CPUS = 2
STARTD_DETECT_GPUS =
RUNBENCHMARKS = false
ENABLE_URL_TRANSFERS = false
MOUNT_UNDER_SCRATCH =
RESERVED_DISK = 0
UPDATE_INTERVAL = 10
NEGOTIATOR_INTERVAL = 5
NEGOTIATOR_CYCLE_DELAY = 2
SCHEDD_INTERVAL = 5
use FEATURE : PartitionableSlot
`

func run(user uint32, input string, arguments ...string) string {
	command := exec.Command(arguments[0], arguments[1:]...)
	command.Stdin = strings.NewReader(input)
	command.Dir = "/tmp"
	command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: user, Gid: user}}
	output, _ := command.CombinedOutput()
	return string(output)
}

func loopbackUp() {
	request := must(unix.NewIfreq("lo"))
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	check(unix.IoctlIfreq(must(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)), unix.SIOCSIFFLAGS, request))
}

// withHTCondor runs the real daemons as root, in the cgroups that systemd would give them.
func withHTCondor() {
	const alice, reserved = 1000, 500
	prefix := os.Getenv("prefix")
	loopbackUp()
	check(os.Setenv("PATH", prefix+"/bin:"+prefix+"/sbin:/usr/bin"))
	mount("tmpfs", "/tmp", "mode=1777")
	mount("tmpfs", "/condor", "mode=755")
	for _, folder := range []string{"log", "spool", "execute", "lock"} {
		check(os.Mkdir("/condor/"+folder, 0o755))
		check(os.Chown("/condor/"+folder, 64, 64))
	}
	write(
		"/etc/passwd",
		"root:x:0:0::/:/x\ncondor:x:64:64::/:/x\nalice:x:1000:1000::/tmp:/x\nnobody:x:65534:65534::/:/x\n",
	)
	write("/etc/group", "root:x:0:\ncondor:x:64:\nalice:x:1000:\nnogroup:x:65534:\n")
	write("/etc/hosts", "127.0.0.1 localhost guest.test\n")
	write("/etc/condor/condor_config", fmt.Sprintf(condorConfig, prefix))
	write("/etc/condor/generated.conf", "")
	writeConfig(fmt.Sprint("BALANCER_MEMORY_RESERVE = ", reserved))
	generated := must(exec.Command("condor-balancer", "config", "condor", "--role", "execute").Output())
	write("/etc/condor/generated.conf", string(generated))
	for _, group := range []string{"system.slice", "system.slice/condor.service"} {
		write("/sys/fs/cgroup/"+group+"/cgroup.subtree_control", "+memory +cpu +io +pids")
	}
	const leaf = "/sys/fs/cgroup/system.slice/condor.service/leaf"
	check(os.Mkdir(leaf, 0o755))
	master := exec.Command("condor_master", "-f")
	master.SysProcAttr = &syscall.SysProcAttr{UseCgroupFD: true, CgroupFD: must(unix.Open(leaf, unix.O_DIRECTORY, 0))}
	check(master.Start())
	startAgent()
	defer func() {
		fmt.Println(run(0, "", "condor_q", "-allusers", "-af", "ProcId", "JobStatus", "HoldReason"))
		fmt.Println(
			read(adFile),
			read("/sys/fs/cgroup/system.slice/condor.service/htcondor/memory.current"),
			read("/tmp/2.out"),
		)
		for _, log := range []string{"ShadowLog", "StartLog", "StarterLog.slot1_1", "StarterLog.slot1_2"} {
			text := read("/condor/log/" + log)
			fmt.Println(text[max(len(text)-1500, 0):])
		}
	}()
	await("the startd hears that the agent lends", 4*time.Minute, func() bool {
		time.Sleep(3 * time.Second)
		return strings.Contains(run(0, "", "condor_status", "-af", "BalancerLendsUntil > time()"), "true")
	})

	memory := must(strconv.Atoi(strings.TrimSpace(run(0, "", "condor_status", "-af", "TotalMemory"))))
	submit := func(request int, orders string) {
		fmt.Print(
			run(
				alice,
				fmt.Sprintf(
					"executable = /usr/bin/hog\narguments = %s\nrequest_memory = %d\nrequest_disk = 1024\n"+
						"should_transfer_files = NO\n"+
						"transfer_executable = false\noutput = $(Cluster).out\nqueue\n",
					orders,
					request,
				),
				"condor_submit",
				"-terse",
				"-",
			),
		)
	}
	statuses := func() string {
		time.Sleep(2 * time.Second)
		return strings.Join(strings.Fields(run(0, "", "condor_q", "-allusers", "-af", "JobStatus")), " ")
	}
	submit(128, "creep=256 after=/tmp/go grow=9999")
	await("the first job has twice its request", 3*time.Minute, func() bool { return read("/tmp/1.out") != "" })
	submit(memory-128, "grow=1")
	submit(128, "grow=120")
	await("a job that fits beside the loan runs", 2*time.Minute, func() bool { return read("/tmp/3.out") != "" })
	expect("one that needs the lent memory waits", statuses() == "2 1 2")
	write("/tmp/go", "now")
	await("the first job is held", 2*time.Minute, func() bool { return strings.HasPrefix(statuses(), "5") })
	fmt.Println("NOTE", run(0, "", "condor_q", "-allusers", "-hold", "-af", "HoldReason"))
	expect("the neighbour runs on", statuses() == "5 1 2")
	fmt.Println(run(0, "", "condor-balancer", "doctor", "--node"))
}
