package web

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
)

//go:embed page/*.html page/*.css page/*.js page/vendor
var assets embed.FS

// modules lists the page's scripts, each after those it imports.
var modules = []string{
	"time", "dom", "place", "source", "feed", "app", "steer", "story", "chart", "rows", "log", "travel",
	"timeline", "overview", "limits", "map", "search", "frame", "keys", "main",
}

// sheets lists its styles.
var sheets = []string{"page", "timeline", "overview", "map"}

// moduleSyntax matches what is taken out to make one script of the modules, so
// that the page is one document and needs no bundler. Their top-level names must differ.
var moduleSyntax = regexp.MustCompile(`(?m)^(import \{[^}]*\} from "\./\w+\.js";|export )`)

// A page is the console's document, split where an export's data goes.
type page struct {
	head, tail string
	// policy lets it run its own script and style and nothing else.
	policy string
}

var consolePage = sync.OnceValue(func() page {
	var joined, styles strings.Builder
	// An exported page is a copy of the library, and so must carry its licence.
	fmt.Fprintf(&joined, "/* Preact\n%s*/\n%s\n", asset("vendor/preact.LICENSE"), asset("vendor/preact.min.js"))
	for _, name := range sheets {
		styles.WriteString(asset(name + ".css"))
	}
	for _, name := range modules {
		joined.WriteString(moduleSyntax.ReplaceAllString(asset(name+".js"), ""))
	}
	script, style := joined.String(), styles.String()
	policy := fmt.Sprintf("default-src 'none'; script-src %s; style-src %s; connect-src 'self'; img-src data:; "+
		"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'", hashSource(script), hashSource(style))
	head, tail, _ := strings.Cut(asset("index.html"), "<!-- data -->")
	fill := strings.NewReplacer(
		"<!-- policy -->", `<meta http-equiv="Content-Security-Policy" content="`+policy+`">`,
		"<!-- style -->", "<style>"+style+"</style>",
		"<!-- script -->", `<script type="module">`+script+"</script>",
	)
	return page{fill.Replace(head), fill.Replace(tail), policy}
})

func asset(name string) string {
	data, err := assets.ReadFile("page/" + name)
	if err != nil {
		panic(err) // it was embedded at build time
	}
	// Browsers hash a script with plain line ends, whatever a checkout made of them.
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func hashSource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// servePage needs no token: the page holds no data, and asks for a token itself.
func servePage(w http.ResponseWriter, _ *http.Request) {
	p := consolePage()
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", p.policy+"; frame-ancestors 'none'")
	_, _ = io.WriteString(w, p.head+p.tail) // fails only if the client has gone
}
