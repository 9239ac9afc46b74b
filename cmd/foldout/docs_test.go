package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func readDoc(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(repoRoot(t), name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestShellPublishersWorkAsDocumented(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ language, needs, want string }{
		{"sh", "nats", "web is settled"},
		{"bash", "bash", "bastion is serving"},
	} {
		t.Run(c.needs, func(t *testing.T) {
			if _, err := exec.LookPath(c.needs); err != nil {
				t.Skipf("%s is not installed", c.needs)
			}
			url, _ := serveOn(t, t.TempDir(), "127.0.0.1:0")
			script := regexp.MustCompile("(?s)```" + c.language + "\n(.*?)```").FindStringSubmatch(readDoc(t, "docs/reference/events.md"))[1]
			shell := exec.Command(c.language, "-ec", strings.ReplaceAll(script, "4222", url[strings.LastIndex(url, ":")+1:]))
			shell.Env = append(os.Environ(), "NATS_URL="+url)
			if output, err := shell.CombinedOutput(); err != nil || !strings.Contains(string(output), c.want) {
				t.Errorf("%v; the output should hold %q:\n%s", err, c.want, output)
			}
		})
	}
}

func TestEveryVerbHasExamplesAndIsDocumented(t *testing.T) {
	manual := readDoc(t, "docs/reference/cli.md")
	for _, verb := range rootCommand().Commands() {
		if !strings.Contains(verb.Example, "foldout "+verb.Name()) {
			t.Errorf("the help of %s has no example", verb.Name())
		}
		if !strings.Contains(manual, "`"+verb.Name()+"`") {
			t.Errorf("docs/reference/cli.md does not list %s", verb.Name())
		}
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	root := repoRoot(t)
	pages, err := filepath.Glob(filepath.Join(root, "docs", "*", "*.md"))
	if err != nil || len(pages) == 0 {
		t.Fatalf("found %d pages: %v", len(pages), err)
	}
	readme := readDoc(t, "README.md")
	for _, page := range append(pages, filepath.Join(root, "README.md")) {
		name := filepath.ToSlash(page[len(root)+1:])
		if name != "README.md" && !strings.Contains(readme, "("+name+")") {
			t.Errorf("the README does not list %s", name)
		}
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`).FindAllStringSubmatch(readDoc(t, name), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s links to %s, which does not exist", name, link[1])
			}
		}
	}
}
