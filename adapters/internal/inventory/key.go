package inventory

import (
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"
	"k8s.io/apimachinery/pkg/api/validate/content"
)

var (
	accents = regexp.MustCompile(`\p{Mn}+`)
	// A hyphen beside a gap is part of the gap, so "Rack - Row" becomes rack-row.
	gaps       = regexp.MustCompile(`-*[^a-z0-9_.-][^a-z0-9_.]*`)
	separators = strings.NewReplacer("-", "", "_", "", ".", "")
)

// selectable reports whether a selector, written as for kubectl, can name the key.
func selectable(key string) bool { return len(content.IsLabelKey(key)) == 0 }

// keyOf turns a title such as "IP Address" into a key such as ip-address.
func keyOf(title string) string {
	title = strings.ToLower(strings.TrimSpace(title))
	// A key such as topology.kubernetes.io/zone keeps its slash, and "Site/Row" does not.
	if domain, _, _ := strings.Cut(title, "/"); strings.Contains(domain, ".") && selectable(title) {
		return title
	}
	title = accents.ReplaceAllString(norm.NFKD.String(title), "")
	return strings.Trim(gaps.ReplaceAllString(strings.ToLower(title), "-"), "-_.")
}

// bareTitle leaves of "Host Name" and of host_name what they have in common.
func bareTitle(title string) string { return separators.Replace(keyOf(title)) }

// sameTitle reports whether two titles differ only in case, spaces and punctuation.
func sameTitle(a, b string) bool {
	bare := bareTitle(a)
	return a == b || bare != "" && bare == bareTitle(b)
}
