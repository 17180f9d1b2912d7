package config

import (
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// HTCondor's default ranks, which sites often extend.
const (
	StockPreJobRank  = `(10000000 * My.Rank) + (1000000 * (RemoteOwner =?= UNDEFINED)) - (100000 * Cpus) - Memory`
	StockPostJobRank = `(RemoteOwner =?= UNDEFINED) * ` +
		`(ifThenElse(isUndefined(KFlops), 1000, KFlops) - SlotID - 1.0e10 * (Offline =?= true))`
)

// builtIns returns the defaults of HTCondor that config files commonly build on. It has a thousand more.
func builtIns(root string, options Options) map[string]string {
	host, _ := os.Hostname() // empty if unknown, like any undefined macro
	short, _, _ := strings.Cut(host, ".")
	cpus := strconv.Itoa(runtime.NumCPU())
	return map[string]string{
		"ARCH":                map[string]string{"amd64": "X86_64", "arm64": "aarch64", "ppc64le": "ppc64le"}[runtime.GOARCH],
		"BIN":                 "$(RELEASE_DIR)/bin",
		"CONDOR_VERSION":      options.Version,
		"CONFIG_ROOT":         filepath.Dir(root),
		"DETECTED_CORES":      cpus,
		"DETECTED_CPUS":       cpus,
		"DETECTED_CPUS_LIMIT": cpus,
		"DETECTED_MEMORY":     detectedMemory(),
		"FULL_HOSTNAME":       host,
		"HOSTNAME":            short,
		"HOUR":                "3600",
		"ISWINDOWS":           "false",
		"LIBEXEC":             "$(RELEASE_DIR)/libexec",
		"MINUTE":              "60",
		"OPSYS":               "LINUX",
		"RELEASE_DIR":         "/usr",
		"SBIN":                "$(RELEASE_DIR)/sbin",
		"START":               "True",
		"SUBSYSTEM":           options.Subsystem,

		"NEGOTIATOR_PRE_JOB_RANK":  StockPreJobRank,
		"NEGOTIATOR_POST_JOB_RANK": StockPostJobRank,
		"NEGOTIATOR_CYCLE_DELAY":   "20",
		"PREEMPTION_REQUIREMENTS":  "False",
		"CLAIM_WORKLIFE":           "1200",
		"SLOT_WEIGHT":              "Cpus",

		"REQUIRE_LOCAL_CONFIG_FILE":       "true",
		"LOCAL_CONFIG_DIR_EXCLUDE_REGEXP": `^(\..*|#.*|.*(~|\.(pl|py|sh|rpmsave|rpmnew|dpkg-old|dpkg-dist|cfsaved)))$`,
	}
}

// detectedMemory is in MiB, or empty where there is no /proc.
func detectedMemory() string {
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return ""
	}
	memory, err := proc.Meminfo()
	if err != nil || memory.MemTotal == nil {
		return ""
	}
	return strconv.FormatUint(*memory.MemTotal>>10, 10)
}
