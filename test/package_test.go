package test

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"condor-balancer/internal/classad"
)

func needs(t testing.TB, tools ...string) {
	t.Helper()
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil || testing.Short() {
			unavailable(t, "this test needs "+tool+", and no -short")
		}
	}
}

func runIn(t testing.TB, folder string, arguments ...string) string {
	t.Helper()
	command := exec.Command("env", arguments...)
	command.Dir = folder
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", arguments, err, output)
	}
	return string(output)
}

func version() string {
	return strings.TrimSpace(string(must(os.ReadFile("../cmd/condor-balancer/VERSION"))))
}

// The packages are unpacked, never installed, so their scripts do not run.
func TestPackages(t *testing.T) {
	needs(t, "dpkg-deb", "rpm2cpio", "cpio", "systemd-analyze", "git")
	out := t.TempDir()
	runIn(t, "..", "packaging/build", out)
	runIn(
		t,
		out,
		"sh",
		"-c",
		"dpkg-deb -R *.deb deb && mkdir rpm && cd rpm && rpm2cpio ../*.rpm | cpio -id --no-absolute-filenames",
	)
	// Sources from an archive have no repository to clone.
	if _, err := os.Stat("../.git"); err == nil {
		runIn(t, out, "git", "clone", "-q", must(filepath.Abs("..")), "clone")
	} else if err := os.CopyFS(out+"/clone", os.DirFS("..")); err != nil {
		t.Fatal(err)
	}
	runIn(t, out+"/clone", "GOBIN="+out+"/bin", "go", "install", "./cmd/condor-balancer")
	const examples = "rpm/usr/share/condor-balancer/examples/"
	for _, binary := range []string{"deb/usr/bin", "rpm/usr/bin", "bin"} {
		plan := runIn(t, out, binary+"/condor-balancer", "plan", "--config", examples+"balancer.conf", examples+"pool")
		if !strings.Contains(plan, "Moves (3)") {
			t.Errorf("%s: %s", binary, plan)
		}
		if said := runIn(t, out, binary+"/condor-balancer", "--version"); !strings.Contains(said, version()) {
			t.Errorf("%s: %s", binary, said)
		}
	}
	binary := must(elf.Open(out + "/rpm/usr/bin/condor-balancer"))
	defer binary.Close()
	for _, symbol := range must(binary.ImportedSymbols()) {
		if classad.CompareVersions(symbol.Version, "GLIBC_2.28") > 0 {
			t.Errorf("EL8 lacks %s@%s", symbol.Name, symbol.Version)
		}
	}
	for _, file := range []string{
		"usr/share/man/man1/condor-balancer-plan.1.gz",
		"usr/share/bash-completion/completions/condor-balancer",
	} {
		if _, err := os.Stat(filepath.Join(out, "deb", file)); err != nil {
			t.Error(err)
		}
	}
	kept := string(must(os.ReadFile(out + "/deb/DEBIAN/conffiles")))
	if !strings.Contains(kept, "/etc/condor/balancer.conf") {
		t.Errorf("an upgrade keeps only %q", kept)
	}

	// Verifying needs each unit's program to exist.
	units := filepath.Join(out, "deb/usr/lib/systemd/system")
	write(
		t,
		units+"/condor.service",
		"[Service]\nExecStart=/bin/true\n"+string(must(os.ReadFile("../packaging/systemd/condor.service.conf"))),
	)
	write(t, units+"/test.slice", string(must(os.ReadFile("../packaging/systemd/system.slice.conf"))))
	files := must(filepath.Glob(units + "/*"))
	for _, unit := range files {
		write(
			t,
			unit,
			strings.ReplaceAll(string(must(os.ReadFile(unit))), "/usr/bin/condor-balancer", out+"/bin/condor-balancer"),
		)
	}
	runIn(t, out, "systemd-analyze", "security", "--offline=true", "--threshold=20", units+"/condor-balancer.service")
	said := runIn(t, out, append([]string{"systemd-analyze", "verify", "--man=no"}, files...)...)
	if strings.Contains(said, "condor") {
		t.Error(said)
	}
}

func TestTheAlertRulesAndTheDashboardReadMetricsThatExist(t *testing.T) {
	t.Parallel()
	needs(t, "promtool")
	const rules = "../packaging/prometheus/alerts.yml"
	runIn(t, ".", "promtool", "check", "rules", rules)
	p := startPool(t, poolSpec{series: "25", policy: repairOnly, layout: []string{"--nodes", "1"}})
	d := p.daemon()
	d.cycles(1)
	_, metrics := d.get("/metrics")
	dashboard := must(os.ReadFile("../packaging/grafana/dashboard.json"))
	var queries strings.Builder
	for _, query := range regexp.MustCompile(`"expr": ".*?[^\\]"`).FindAll(dashboard, -1) {
		fmt.Fprintf(&queries, `{"record": "panel%d", %s},`, queries.Len(), query)
	}
	write(t, p.path("work", "panels.yml"), `{"groups": [{"name": "panels", "rules": [`+queries.String()+`]}]}`)
	runIn(t, ".", "promtool", "check", "rules", p.path("work", "panels.yml"))
	if !json.Valid(dashboard) || queries.Len() == 0 {
		t.Error("the dashboard is not JSON with queries")
	}
	expressions := string(must(os.ReadFile(rules))) + queries.String()
	for _, name := range regexp.MustCompile(`condor_balancer_\w+`).FindAllString(expressions, -1) {
		if !strings.Contains(metrics, "\n"+name) {
			t.Errorf("there is no metric %s", name)
		}
	}
}
