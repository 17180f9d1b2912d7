package snapshot

import (
	"regexp"
	"strings"

	"condor-balancer/internal/classad"
)

// secret matches, in lower case, the attributes that are never recorded. Only an ad's top level is tested, since the
// Capability of a GPU is harmless.
var secret = regexp.MustCompile(strings.Join([]string{
	// What gives control of a claim or a transfer.
	`^(paired|child)?claimid(s|list)?$`, `^capability$`, `^transferkey$`, `^_condor_priv`,
	// Environments and arguments, under all the names that job wrappers and routers give them.
	`^(orig_?|submit_|pre|post|tooldaemon|javavm|container)?(env|environment|args|arguments)$`,
	// Credentials, and the URLs that may be signed with them.
	`passw(or)?d|secret|accesskey|privatekey|apikey|userdata|authtokenid|token$`,
	`^(submit_)?(transferinput|transferoutputremaps|outputdestination|checkpointdestination)$`,
}, "|"))

func isSecret(name classad.Name) bool { return secret.MatchString(name.String()) }
