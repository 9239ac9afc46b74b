package inventory

import (
	"regexp"
	"strings"
)

// Labels are stored for good and sent with every command, so these patterns
// would rather lose a harmless column than let a secret through.
var (
	// The long words count anywhere in a name. The short ones count at the end of
	// a word, as in rootpw and ssh_key, so that keyboard and passthrough stay.
	secretName = regexp.MustCompile(`passw|passphrase|passcode|secret|token|credential|community|communities|vault|private.?key|api.?key|authorization|bearer|webhook` +
		`|(pass|pwd?|psk|keys?|keytab|creds?|auth)([^a-z]|$)|(^|[^a-z])(pin|otp|totp)([^a-z]|$)`)
	wordBreak = regexp.MustCompile(`([a-z])([A-Z])`)

	secretValue = regexp.MustCompile(`(?i)://[^/\s]*@|://[^/\s:]*:[^\s@]*@` + // a URL with credentials
		`|^[^\s:@/]+:[^\s@]+@` + // the same without a scheme
		`|PRIVATE KEY|PuTTY-User-Key|AGE-SECRET-KEY|\$ANSIBLE_VAULT` +
		`|^\$[0-9a-z]{1,6}\$.*\$` + // a password's hash
		`|(password|passwd|pwd|secret|token|api_?key)["']?\s*[=:]\s*\S|--password\s|sshpass\s`)
)

func namesSecret(title string) bool {
	return secretName.MatchString(strings.ToLower(title)) ||
		secretName.MatchString(strings.ToLower(wordBreak.ReplaceAllString(title, "$1 $2")))
}

func holdsSecret(value string) bool {
	// Each form has one of these characters, or "-KEY" in some case. Most values have neither, and the pattern is slow.
	return (strings.ContainsAny(value, "@$=: ") || strings.Contains(strings.ToUpper(value), "-KEY")) && secretValue.MatchString(value)
}
