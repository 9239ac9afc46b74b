package inventory

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

// The reasons for an Omission.
const (
	reasonAsked       = "skipped as asked"
	reasonSecretName  = "the name suggests a secret"
	reasonSecretValue = "a value is encrypted or looks like a secret"
	reasonNoKey       = "the title has no Latin letter or digit to make a label of"
	reasonNotScalar   = "a value is a list or a mapping"
	reasonUnrendered  = "a value is a Jinja expression"
)

// A builder turns the columns and values of either format into hosts with labels.
type builder struct {
	inv Inventory
	// skip says for each title that is to be skipped whether the file has it.
	skip    map[string]bool
	leftOut map[Omission]bool
	// joined holds the titles of columns whose values had line breaks.
	joined map[string]bool
	// places says where each host was found, by its name in lower case.
	places map[string]string
}

func newBuilder(skip []string) *builder {
	b := &builder{skip: map[string]bool{}, leftOut: map[Omission]bool{}, joined: map[string]bool{}, places: map[string]string{}}
	b.inv.titles = map[string]string{}
	for _, title := range skip {
		b.skip[title] = false
	}
	return b
}

func (b *builder) leaveOut(title, reason string) { b.leftOut[Omission{shown(title), reason}] = true }

// shown shortens a title or a name for a message.
func shown(text string) string { return words.Excerpt(text, 80) }

// skips reports whether the user has asked to leave a column out, and notes that.
func (b *builder) skips(title string) (skipped bool) {
	for asked := range b.skip {
		if sameTitle(asked, title) {
			b.skip[asked], skipped = true, true
			b.leaveOut(title, reasonAsked)
		}
	}
	return skipped
}

// addColumn returns the key under which a column's values become labels, or "" if they do not.
func (b *builder) addColumn(title, key string) (string, error) {
	switch {
	case b.skips(title):
	case namesSecret(title):
		b.leaveOut(title, reasonSecretName)
	case key == "":
		b.leaveOut(title, reasonNoKey)
	default:
		return key, b.reserveKey(title, key)
	}
	return "", nil
}

func (b *builder) reserveKey(title, key string) error {
	if other, taken := b.inv.titles[key]; taken {
		return fmt.Errorf("%q and %q would both be the label %s: rename one", shown(other), shown(title), key)
	}
	if !selectable(key) {
		return fmt.Errorf("%q is too long for a label's key, which has 63 characters at most: rename it, or leave it out with --skip-column", shown(title))
	}
	b.inv.titles[key] = title
	return nil
}

// setLabel gives a host the value of a column, unless that is empty or secret.
func (b *builder) setLabel(h Host, key, value string) error {
	if value = strings.TrimSpace(value); value == "" {
		return nil
	}
	title := b.inv.titles[key]
	broken := strings.ContainsAny(value, "\r\n\t")
	if broken {
		value = strings.Join(strings.Fields(value), " ")
	}
	if holdsSecret(value) {
		b.leaveOut(title, reasonSecretValue)
		return nil
	}
	if broken {
		b.joined[shown(title)] = true
	}
	if err := checkText(value); err != nil {
		return fmt.Errorf("the value %w: change it, or add --skip-column %q", err, shown(title))
	}
	h.Labels[key] = value
	return nil
}

func checkText(text string) error {
	switch {
	case len(text) > events.MaxNameBytes:
		return fmt.Errorf("is %d bytes long, and the limit is %d", len(text), events.MaxNameBytes)
	case strings.ContainsFunc(text, unicode.IsControl):
		return errors.New("holds a control character")
	}
	return nil
}

// addHost returns a host that is yet to get its labels. The place is for a later message about its twin.
func (b *builder) addHost(name, place string) (Host, error) {
	h := Host{Name: strings.TrimSpace(name), Labels: map[string]string{}}
	// Host names know no case, so two spellings would be one host that counts twice in every limit.
	first, twice := b.places[strings.ToLower(h.Name)]
	switch err := checkText(h.Name); {
	case h.Name == "":
		return h, errors.New("the host's name is empty")
	case holdsSecret(h.Name):
		return h, errors.New("the host's name looks like a secret")
	case err != nil:
		return h, fmt.Errorf("the host's name %w", err)
	case twice:
		return h, fmt.Errorf("%s is listed twice, first %s", h.Name, first)
	}
	b.places[strings.ToLower(h.Name)] = place
	b.inv.Hosts = append(b.inv.Hosts, h)
	return h, nil
}

// checkLabels holds a host to what a command can carry.
func checkLabels(h Host) error {
	if len(h.Labels) > maxLabels {
		return fmt.Errorf("%s has %d labels, and the limit is %d: leave some out with --skip-column", h.Name, len(h.Labels), maxLabels)
	}
	encoded, err := events.JSON.Marshal(h.Labels)
	if err == nil && len(encoded) > events.MaxLabelBytes {
		return fmt.Errorf("the labels of %s take %d bytes, and the limit is %d: leave some out with --skip-column", h.Name, len(encoded), events.MaxLabelBytes)
	}
	return err
}

func (b *builder) finish() (*Inventory, error) {
	if len(b.inv.Hosts) == 0 {
		return nil, errors.New("it lists no host")
	}
	// A slip in the flag would let through just what it was meant to keep out.
	for _, title := range slices.Sorted(maps.Keys(b.skip)) {
		if !b.skip[title] {
			return nil, fmt.Errorf("there is no column %q to skip", title)
		}
	}
	b.inv.LeftOut = slices.SortedFunc(maps.Keys(b.leftOut), compareOmissions)
	if len(b.joined) > 0 {
		b.warn("a label is one line, so line breaks and tabs became spaces in " + strings.Join(slices.Sorted(maps.Keys(b.joined)), ", "))
	}
	return &b.inv, nil
}

func (b *builder) warn(warning string) { b.inv.Warnings = append(b.inv.Warnings, warning) }
