package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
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
			script := regexp.MustCompile("(?s)```" + c.language + "\n(.*?)```").FindStringSubmatch(readDoc(t, "docs/guides/publishing.md"))[1]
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

var (
	fencedCode     = regexp.MustCompile("(?ms)^```.*?^```")
	markdownLink   = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`) // a colon marks a URL, which is left out
	markdownTitle  = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnAnchor  = regexp.MustCompile(`[^\pL\pN _-]`)
	manualPatterns = []string{"*.md", "docs/*/*.md", "examples/*/README.md"}
)

// readProse returns a page without its code blocks, where # begins no heading.
func readProse(t *testing.T, name string) string {
	t.Helper()
	return fencedCode.ReplaceAllString(readDoc(t, name), "")
}

// hasAnchor reports whether GitHub gives that anchor to one of the page's headings.
func hasAnchor(prose, anchor string) bool {
	return slices.ContainsFunc(markdownTitle.FindAllStringSubmatch(prose, -1), func(title []string) bool {
		return anchor == strings.ReplaceAll(notInAnAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-")
	})
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	repo, readme := os.DirFS(repoRoot(t)), readDoc(t, "README.md")
	for _, pattern := range manualPatterns {
		pages, err := fs.Glob(repo, pattern)
		if err != nil || len(pages) == 0 {
			t.Fatalf("found %d pages like %s: %v", len(pages), pattern, err)
		}
		for _, page := range pages {
			if page != "README.md" && !strings.HasPrefix(page, "examples/") && !strings.Contains(readme, "("+page+")") {
				t.Errorf("the README does not list %s", page)
			}
			for _, link := range markdownLink.FindAllStringSubmatch(readProse(t, page), -1) {
				target, anchor := page, link[2]
				if link[1] != "" {
					target = path.Join(path.Dir(page), link[1])
				}
				if _, err := fs.Stat(repo, target); err != nil {
					t.Errorf("%s links to %s, which does not exist", page, target)
				} else if anchor != "" && !hasAnchor(readProse(t, target), anchor) {
					t.Errorf("%s links to #%s, and %s has no such heading", page, anchor, target)
				}
			}
		}
	}
}
