package files_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestInputPastALimitIsRefused(t *testing.T) {
	bomb := func(level string) string {
		text := "  a0: &a0 {x: y}\n"
		for i := 1; i < 12; i++ {
			text += fmt.Sprintf("  a%d: &a%[1]d "+level+"\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
		}
		return text
	}
	const head = "kind: Deployment\nname: w\ntemplate:\n"
	tests := []struct{ name, text, want string }{
		{"aliases", head + bomb("[%s]"), "limit"},
		{"merges", head + bomb("{<<: [%s]}"), "limit"},
		{"aliased lists", "x:\n" + strings.ReplaceAll(bomb("[%s]"), "x: y", "kind: Thaw") + "items: *a7\n", "over 500000 objects"},
		{"aliased text", head + "  a: &a " + strings.Repeat("x", 1<<19) + "\n  b: [" + strings.Repeat("*a,", 9999) + "]", "over 1 MiB"},
		{"an alias of itself", head + "  a: &a [*a]\n", "nested"},
		{"a list of itself", "&a [*a]", "nested"},
		{"deep JSON", `{"kind": "Deployment", "template": ` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + "}", "nested"},
		{"gzip", strings.Repeat(zip(strings.Repeat(" ", 1<<20)), 2000), "over 256 MiB"},
		{"a long YAML object", head + "  a: " + strings.Repeat("x", 3<<20), "over 2 MiB"},
		{"dense YAML", head + "  a: [" + strings.Repeat("x,", 300_000) + "]", "over 200000 lines and list items"},
		{"a long JSON object", `{"kind": "Freeze", "note": "` + strings.Repeat("x", 3<<20) + `"}`, "over 2 MiB"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			if _, err := load(tt.text); err == nil || !strings.Contains(err.Error(), tt.want) {
				t.Errorf("got %v, want %q", err, tt.want)
			}
		})
	}
}

func TestLongYAMLListsAreReadItemByItem(t *testing.T) {
	const nodes = 30
	for _, indent := range []string{"", "  "} {
		var items strings.Builder
		for i := range nodes {
			item := fmt.Sprintf("- apiVersion: v1\n  kind: Node\n# comment\n  metadata: {name: n%d}\n  other:\n  - %s\n", i, strings.Repeat("x", 80<<10))
			for line := range strings.Lines(item) {
				items.WriteString(indent + line)
			}
		}
		list := "apiVersion: v1\nitems:\n" + items.String()
		if in := mustLoad(t, list+"kind: List\nmetadata:\n  resourceVersion: ''\n"); len(in.Events) != nodes {
			t.Errorf("got %d nodes, want %d", len(in.Events), nodes)
		}
		for ending, want := range map[string]string{
			indent + "- kind: Thaw\n" + indent + "  nte: x\n": `:184: "nte" is not a known field`,
			"stray\n- kind: Thaw\n":                           ":184: a list this long",
		} {
			if _, err := load(list + ending); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	}
}
