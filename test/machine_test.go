package test

import (
	"bytes"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// machine is a qemu guest that runs Debian with systemd. It has no network, and its disk is thrown away.
type machine struct {
	t       *testing.T
	port    net.Conn
	answers *json.Decoder
}

type answer struct {
	Output string
	Status int
}

// answerTime allows for emulation on a busy host.
const answerTime = 6 * time.Minute

// startMachine boots the image of an HTCondor series. What is in the folder files appears under its /.
func startMachine(t *testing.T, series, files string) *machine {
	t.Helper()
	needs(t, "qemu-system-x86_64", "tar")
	kernel := prepared(t, "./unpack-kernel")
	image := prepared(t, "./build-image", series)
	folder := t.TempDir()
	runIn(t, ".", "CGO_ENABLED=0", "GOARCH=amd64", "go", "build", "-o", files+"/usr/local/bin/", "./guest")
	runIn(t, files, "ln", "-sf", "guest", "usr/local/bin/hog")
	runIn(t, files, "tar", "-c", "--owner=0", "--group=0", "-f", folder+"/files.tar", ".")

	listener := must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	defer listener.Close()
	console := filepath.Join(folder, "console")
	background(t, exec.Command("qemu-system-x86_64",
		"-accel", "tcg", "-cpu", "qemu64,+aes,+pclmulqdq,+ssse3,+sse4.1,+sse4.2,+popcnt", "-smp", "2", "-m", "1536",
		"-nodefaults", "-display", "none", "-device", "virtio-rng-pci",
		"-serial", "file:"+console, "-serial", "tcp:"+listener.Addr().String(),
		"-drive", "if=none,id=root,format=raw,snapshot=on,cache=unsafe,file="+image,
		"-drive", "if=none,id=files,format=raw,snapshot=on,file="+folder+"/files.tar",
		"-device", "nvme,serial=1", "-device", "nvme-ns,drive=root", "-device", "nvme-ns,drive=files",
		"-kernel", kernel,
		"-append", "root=/dev/nvme0n1 rw rootwait console=ttyS0 loglevel=3 mitigations=off transparent_hugepage=never",
	))
	t.Cleanup(func() {
		if text, _ := os.ReadFile(console); t.Failed() {
			t.Logf("the end of the console:\n%s", text[max(len(text)-2000, 0):])
		}
	})
	_ = listener.SetDeadline(time.Now().Add(time.Minute))
	m := &machine{t: t, port: must(listener.Accept())}
	m.answers = json.NewDecoder(m.port)
	m.listen()
	return m
}

// prepared runs a script that prints the path of what it has fetched or built.
func prepared(t testing.TB, script string, arguments ...string) string {
	t.Helper()
	var problem bytes.Buffer
	command := exec.Command(script, arguments...)
	command.Stderr = &problem
	path, err := command.Output()
	if err != nil {
		unavailable(t, script+": "+err.Error()+": "+problem.String())
	}
	return strings.TrimSpace(string(path))
}

func (m *machine) listen() (a answer) {
	m.t.Helper()
	_ = m.port.SetDeadline(time.Now().Add(answerTime))
	if err := m.answers.Decode(&a); err != nil {
		m.t.Fatalf("the guest does not answer: %v", err)
	}
	return a
}

// try runs a bash script as root.
func (m *machine) try(script string) answer {
	m.t.Helper()
	if err := json.NewEncoder(m.port).Encode(script); err != nil {
		m.t.Fatal(err)
	}
	return m.listen()
}

// run is try for a script that must succeed.
func (m *machine) run(script string) string {
	m.t.Helper()
	began := time.Now()
	a := m.try(script)
	if a.Status != 0 {
		m.fail("%s\nexits with %d:\n%s", script, a.Status, a.Output)
	}
	m.t.Logf("%.0f s: %.200s", time.Since(began).Seconds(), script)
	return a.Output
}

// expect runs a script that must print some texts.
func (m *machine) expect(script string, texts ...string) {
	m.t.Helper()
	output := m.run(script)
	for _, text := range texts {
		if !strings.Contains(output, text) {
			m.fail("%s\ndoes not print %q:\n%s", script, text, output)
		}
	}
}

// await repeats a script until it succeeds.
func (m *machine) await(script string) {
	m.t.Helper()
	began := time.Now()
	for a := m.try(script); a.Status != 0; a = m.try(script) {
		if time.Since(began) > answerTime/2 {
			m.fail("gave up waiting for\n%s\nwhich prints\n%s", script, a.Output)
		}
		time.Sleep(2 * time.Second)
	}
	m.t.Logf("%.0f s: until %.200s", time.Since(began).Seconds(), script)
}

func (m *machine) fail(format string, arguments ...any) {
	m.t.Helper()
	m.t.Errorf(format, arguments...)
	m.t.Fatal(m.try(`set +e; journalctl -n 40 -u 'condor*'; tail -n 12 /var/log/condor/{Sched,Start,Shadow}Log
		condor_q -allusers -af:j JobStatus RemoteHost HoldReason`).Output)
}

func (m *machine) reboot() {
	m.t.Helper()
	m.run("systemd-run --on-active=1 --timer-property=AccuracySec=1ms systemctl reboot")
	if greeting := m.listen(); greeting.Output != "booted" {
		m.t.Fatalf("after a reboot the guest says %+v", greeting)
	}
}
