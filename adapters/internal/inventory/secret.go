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
		`|kennwort|mot.de.passe|contrase[nñ]a` +
		`|(pass|pwd?|psk|keys?|keytab|creds?|auth)([^a-z]|$)|(^|[^a-z])(pin|otp|totp|jwt|senha)([^a-z]|$)`)
	wordBreak = regexp.MustCompile(`([a-z])([A-Z])`)

	secretValue = regexp.MustCompile(`(?i)://[^/\s]*@|://[^/\s:]*:[^\s@]*@` + // a URL with credentials
		`|^[^\s:@/]+:[^\s@]+@` + // the same without a scheme
		`|PRIVATE KEY|PuTTY-User-Key|AGE-SECRET-KEY|\$ANSIBLE_VAULT` +
		`|^\$[0-9a-z]{1,6}\$.*\$` + // a password's hash
		`|(password|passwd|pwd|secret|token|api_?key)["']?\s*[=:]\s*\S|--password\s|sshpass\s` +
		`|(?-i:ipmi\S*\s.*-P\s*\S)|racadm\s.*-p\s|\s(-u|--user)[\s=]*[^\s:]+:\S` + // a password on a command line
		`|\bbearer\s+\S|(?-i:\beyJ[\w-]+\.eyJ)`) // an HTTP token, or a JSON Web Token

	// settingName finds the names in text such as "IPMI pass: x" or "--access-key=x".
	settingName = regexp.MustCompile(`([A-Za-z][\w-]*)["']?\s*[=:]`)
)

func namesSecret(title string) bool {
	return secretName.MatchString(strings.ToLower(title)) ||
		secretName.MatchString(strings.ToLower(wordBreak.ReplaceAllString(title, "$1 $2")))
}

func holdsSecret(value string) bool {
	// Each form has one of these characters, "-KEY" in some case, or ".eyJ". Most values have none, and the patterns are slow.
	if !strings.ContainsAny(value, "@$=: ") && !strings.Contains(strings.ToUpper(value), "-KEY") && !strings.Contains(value, ".eyJ") {
		return false
	}
	return secretValue.MatchString(value) || setsSecret(value)
}

// setsSecret reports whether text, such as a comment, gives a value to a name that no column may have.
func setsSecret(text string) bool {
	for _, setting := range settingName.FindAllStringSubmatch(text, -1) {
		if secretName.MatchString(strings.ToLower(setting[1])) {
			return true
		}
	}
	return false
}
