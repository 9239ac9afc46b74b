package web

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// A tab is a page in a real Chromium.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func findChromium(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(cmp.Or(os.Getenv("FOLDOUT_CHROMIUM"), name)); err == nil {
			return path
		}
	}
	const absent = "Chromium is not on PATH, nor where $FOLDOUT_CHROMIUM says"
	if os.Getenv("CI") != "" {
		t.Fatal(absent)
	}
	t.Skip(absent)
	return ""
}

// openTab is in a zone that is five and a half hours ahead of UTC. It fails the test if the page throws, or if its policy has to block anything.
func openTab(t *testing.T, url string) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findChromium(t)), chromedp.WindowSize(1440, 1000),
		chromedp.DisableGPU, chromedp.Env("TZ=Asia/Kolkata"), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	for _, flag := range []string{"disable-background-networking", "disable-component-update", "disable-sync", "disable-quic"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, expire := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, release := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			if err != nil {
				return
			}
			if !strings.Contains(m.Text, "Failed to load resource") { // that is how the page learns of a refusal or an outage
				t.Errorf("console: %v", m)
			}
		}
	}()
	t.Cleanup(func() { closeTab(); <-done; release(); expire() })
	b := tab{t, ctx}
	b.do(chromedp.Navigate(url))
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	must(b.t, chromedp.Do(b.ctx, steps...))
}

func (b tab) click(selector string) { b.t.Helper(); b.do(chromedp.Click(chromedp.CSS(selector))) }

func (b tab) press(keys string) { b.t.Helper(); b.do(chromedp.KeyEvent(keys)) }

func (b tab) eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	must(b.t, err)
	return value
}

func (b tab) await(condition string) {
	b.t.Helper()
	defer func() {
		if b.t.Failed() {
			b.t.Logf("at %s the page says:\n%.3000s", b.eval("location.hash"), b.eval("document.body.innerText"))
		}
	}()
	eventually(b.t, condition, func() bool { return b.eval(condition) == "true" })
}

func (b tab) awaitText(selector, text string) {
	b.t.Helper()
	quoted, err := json.Marshal(text)
	must(b.t, err)
	b.await(fmt.Sprintf("[...document.querySelectorAll(%q)].some(e => e.checkVisibility() && e.textContent.includes(%s))", selector, quoted))
}

// awaitBadge wants the whole text, since "not live" holds "live".
func (b tab) awaitBadge(text string) {
	b.t.Helper()
	b.await(fmt.Sprintf(`document.querySelector("#live")?.textContent == %q`, text))
}

func (b tab) awaitCount(selector, comparison string) {
	b.t.Helper()
	b.await(fmt.Sprintf("document.querySelectorAll(%q).length %s", selector, comparison))
}

// search goes to the search box by its key. Unlike a keyboard, chromedp also types a key that the page has taken.
func (b tab) search(keys string) { b.t.Helper(); b.press("/" + kb.Backspace + keys) }

// tabTo presses Tab until the focus is on an element, as someone without a pointer would.
func (b tab) tabTo(selector string) {
	b.t.Helper()
	b.awaitCount(selector, "> 0")
	for range 100 {
		if b.eval(fmt.Sprintf("document.activeElement.matches(%q)", selector)) == "true" {
			return
		}
		b.press(kb.Tab)
	}
	b.t.Fatalf("Tab does not lead to %s", selector)
}

// keep saves a screenshot in the folder $FOLDOUT_SCREENSHOTS, if that is set.
func (b tab) keep(name string) {
	if dir := os.Getenv("FOLDOUT_SCREENSHOTS"); dir != "" {
		png, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		must(b.t, err)
		must(b.t, os.WriteFile(filepath.Join(dir, name+".png"), png, 0o600))
	}
}
