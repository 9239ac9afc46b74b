//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

// A window shows the console in a real Chromium. What needs no real processes is tested in adapters/web.
type window struct {
	t   *testing.T
	ctx context.Context
}

func openWindows(t *testing.T, addresses ...string) (windows []window) {
	var path string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		found, _ := exec.LookPath(cmp.Or(os.Getenv("FOLDOUT_CHROMIUM"), name))
		path = cmp.Or(path, found)
	}
	if path == "" && os.Getenv("CI") == "" {
		t.Skip("Chromium is not on PATH, nor where $FOLDOUT_CHROMIUM says")
	}
	ctx, release := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path),
		chromedp.WindowSize(1440, 1000), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-component-update", true))...)
	t.Cleanup(release)
	for _, address := range addresses {
		var closeWindow context.CancelFunc
		ctx, closeWindow = chromedp.NewContext(ctx, chromedp.WithNewWindow(true))
		t.Cleanup(closeWindow)
		orFatal(t, chromedp.Do(ctx, chromedp.Navigate("http://"+address+"/#deployment=web")))
		windows = append(windows, window{t, ctx})
	}
	return windows
}

// await waits until an element's text begins with some other, or with "" until there is no such element.
func (w window) await(selector, want string) {
	w.t.Helper()
	var got string
	if !eventually(func() bool {
		var err error
		got, err = chromedp.Run(w.ctx, chromedp.Evaluate[string](fmt.Sprintf(`document.querySelector(%q)?.textContent ?? ""`, selector)))
		return err == nil && strings.HasPrefix(got, want) && (want != "" || got == "")
	}) {
		w.t.Fatalf("%s says %q, not %q", selector, got, want)
	}
}

func TestTheConsoleOwnsUpToAnOutageAndRecoversByItself(t *testing.T) {
	data, nats := t.TempDir(), freeAddress(t)
	served, viaNATS, viaData := freeAddress(t), freeAddress(t), freeAddress(t)
	start := func(address string, args ...string) fleetProcess {
		p := fleetProcess{t, exec.Command("foldout", append(args, "--http", address)...)}
		orFatal(t, p.cmd.Start())
		t.Cleanup(p.kill)
		if !eventually(func() bool {
			response, err := http.Get("http://" + address + "/v1/fleets/default/status")
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
		}) {
			t.Fatalf("foldout %v does not answer", args)
		}
		return p
	}
	apply := func(name string, replicas int) {
		spec := fmt.Sprintf(`{"kind": "Deployment", "name": %q, "replicas": %d, "template": {"version": "v1"}}`, name, replicas)
		var status int
		var answer string
		// A daemon that has just woken must first renew its lease.
		if !eventually(func() bool {
			status, answer = fetch(t, "http://"+served+"/v1/fleets/default/events", "", spec)
			return status == http.StatusOK
		}) {
			t.Fatalf("publishing: %d %s", status, answer)
		}
	}
	daemon := start(served, "serve", "--data", data, "--listen", nats)
	apply("web", 2)
	apply("db", 1)
	start(viaNATS, "ui", "--nats", "nats://"+nats)
	start(viaData, "ui", "--data", data)
	windows := openWindows(t, served, viaNATS, viaData)
	all := func(selector, want string) {
		t.Helper()
		for _, w := range windows {
			w.await(selector, want)
		}
	}
	all("#readout .machines dd", "2ceiling")
	all("#live", "live")

	daemon.kill()
	windows[0].await("#live", "stale")
	windows[1].await("#notice", "This is not live")
	windows[2].await("#notice", "No engine is running")
	// What is asked during the outage shows nothing of what was there, and is answered afterwards.
	orFatal(t, chromedp.Do(windows[0].ctx, chromedp.Click(chromedp.CSS(`#log [title^="Create web-1-2"]`))))
	windows[0].await("#why .aside", "No answer yet")
	orFatal(t, chromedp.Do(windows[1].ctx, chromedp.Focus(chromedp.CSS("#deployment")), chromedp.KeyEvent("d")))
	windows[1].await("#readout", "")

	daemon = start(served, "serve", "--data", data, "--listen", nats)
	windows[0].await("#why h1", "Create web-1-2")
	windows[1].await("#readout .machines dd", "1ceiling")
	orFatal(t, chromedp.Do(windows[0].ctx, chromedp.Click(chromedp.CSS("#now"))))
	all("#live", "live")

	// A daemon that hangs refuses nothing, and so only the page's own clock can tell.
	daemon.freeze()
	all("#live", "stale")
	daemon.wake()
	apply("web", 4)
	apply("db", 4)
	all("#readout .machines dd", "4ceiling")
	all("#live", "live")
}

func TestTheDemoLeavesABusyFleetBehindTheConsole(t *testing.T) {
	url, _ := listening(t, "demo", "--data", t.TempDir())
	var answer string
	if !eventually(func() bool {
		_, answer = fetch(t, url+"/v1/fleets/default/overview", "", "")
		return strings.Contains(answer, `"state":"RollingOut"`) && strings.Contains(answer, `"state":"Granted"`)
	}) {
		t.Errorf("nothing rolls out, or nothing is borrowed: %s", answer)
	}
}
