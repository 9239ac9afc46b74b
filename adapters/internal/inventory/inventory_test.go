package inventory

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/foldout-dev/foldout/events"
)

// describe gives each host as "name key=value …", on a line of its own.
func describe(inv *Inventory) string {
	var lines []string
	for _, h := range inv.Hosts {
		line := h.Name
		for _, key := range slices.Sorted(maps.Keys(h.Labels)) {
			line += " " + key + "=" + h.Labels[key]
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func mustRead(t *testing.T, text string, o Options) *Inventory {
	t.Helper()
	inv, err := Read("hosts", strings.NewReader(text), o)
	if err != nil {
		t.Fatal(err)
	}
	return inv
}

const plainTable = "Name,Site,IP Address\nh1,Zürich 1,10.0.0.1/24\nh2,\"a, b\",\n"

var savedTables = map[string]string{
	"plain":           plainTable,
	"BOM":             "\ufeff" + plainTable,
	"CRLF":            strings.ReplaceAll(plainTable, "\n", "\r\n"),
	"CR":              strings.ReplaceAll(plainTable, "\n", "\r"),
	"semicolons":      "Name;Site;IP Address\nh1;Zürich 1;10.0.0.1/24\nh2;a, b;",
	"tabs":            "Name\tSite\tIP Address\nh1\tZürich 1\t10.0.0.1/24\nh2\ta, b\t\n",
	"sep line":        "sep=:\r\nName:Site:IP Address\nh1:Zürich 1:10.0.0.1/24\nh2:a, b:\n",
	"titles":          "Host,,\nAll 19\" racks\n,,\nExported,2026-01-31\n" + plainTable,
	"empty rows":      "\n,,\nName,Site,IP Address\n\nh1,Zürich 1,10.0.0.1/24\n , ,\nh2,\"a, b\",\n,,\n",
	"empty columns":   ",Name,Site,IP Address,,\n,h1,Zürich 1,10.0.0.1/24\n,h2,\"a, b\",,,,\n",
	"line breaks":     "Name,Site,\"IP\nAddress\"\nh1,\"Zürich\r\n1\",10.0.0.1/24\nh2,\"a, b\",\n",
	"case and spaces": " HOST NAME , site ,ip  address\n h1 , Zürich 1\u00a0,10.0.0.1/24\nh2, \"a, b\",\n",
}

func TestATableIsReadHoweverItWasSaved(t *testing.T) {
	tables := maps.Clone(savedTables)
	var err error
	if tables["UTF-16"], err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(tables["tabs"]); err != nil {
		t.Fatal(err)
	}
	for name, text := range tables {
		t.Run(name, func(t *testing.T) {
			const want = "h1 ip-address=10.0.0.1/24 site=Zürich 1\nh2 site=a, b"
			inv := mustRead(t, text, Options{})
			if got := describe(inv); got != want {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
			if warns := name == "titles" || name == "line breaks"; warns != (len(inv.Warnings) > 0) {
				t.Errorf("the warnings are %q", inv.Warnings)
			}
		})
	}
}

func TestTitlesBecomeKeysThatASelectorCanName(t *testing.T) {
	for title, want := range map[string]string{
		"IP Address": "ip-address", "Position (U)": "position-u", "Rack - Row": "rack-row", "Site/Row": "site-row", "cf_gpu": "cf_gpu",
		"Région": "region", "topology.kubernetes.io/zone": "topology.kubernetes.io/zone", "#": "",
	} {
		if got := keyOf(title); got != want {
			t.Errorf("%q gives %q, want %q", title, got, want)
		}
	}
}

func TestOptionsChooseAndSkipColumns(t *testing.T) {
	text := "Name,FQDN,Comments\nh1,h1.example," + strings.Repeat("x", 400)
	if got := describe(mustRead(t, text, Options{NameColumn: "fqdn", Skip: []string{"comments"}})); got != "h1.example name=h1" {
		t.Error(got)
	}
	if got := describe(mustRead(t, "host\nh1\nnode\n", Options{})); got != "h1\nnode" {
		t.Error(got)
	}
}

func TestFaultsAreNamedWithTheirPlace(t *testing.T) {
	for _, c := range []struct {
		text, want string
		options    Options
	}{
		{text: "", want: "hosts: it is empty"},
		{text: "name,rack\n", want: "hosts: it lists no host"},
		{text: "h1,hunter2\nh2,hunter2\n", want: "hosts: found no header"},
		{text: "asset,role\na1,server\na2,storage\n", want: "hosts: found no header"},
		{text: "name,fqdn\na,b\n", want: "hosts:1: column 1 (name) and column 2 (fqdn) could both"},
		{text: "name,a;host\nb,c;d\n", want: "hosts:1: both ',' and ';'"},
		{text: "Title\nname,note\nh1,\"a\nb\"\nH1,c\n", want: "hosts:5: column 1 (name): H1 is listed twice, first on line 3"},
		{text: "rack,name\nr1,\n", want: "hosts:2: column 2 (name): the host's name is empty"},
		{text: "name,rack,row\nh1,r1\n", want: "hosts:2: column 3 (row) is missing"},
		{text: "name,rack,\nh1,r1,hunter2\n", want: "hosts:2: column 3 has a value but no title"},
		{text: "name,rack\nh1,\"r1\nh2,r2\n", want: "hosts:2: column 2: extraneous or missing \""},
		{text: "name,IP Address,ip-address\nh1,a,b\n", want: `hosts:1: column 3: "IP Address" and "ip-address" would both be the label ip-address`},
		{text: "name," + strings.Repeat("k", 64) + "\nh1,a\n", want: "too long for a label's key"},
		{text: "name,note\nh1," + strings.Repeat("x", 321), want: "hosts:2: column 2 (note): the value is 321 bytes long"},
		{text: "name,note\nh1,\x1b[2J\n", want: "hosts:2: column 2 (note): the value holds a control character"},
		{text: "name,rack\nh1,r1\nname,rack\n", want: "hosts:3: column 1 (name): this row repeats the header"},
		{text: "name,gpus\nh1,8\nTotal,8\n", want: `hosts:3: column 1 (name): "Total" looks like a note`},
		{text: "name\nssh://root:hunter2@h1\n", want: "hosts:2: column 1 (name): the host's name looks like a secret"},
		{text: "name,site\nh1,Z\xfcrich\n", want: "hosts:2: this is not UTF-8"},
		{text: "PK\x03\x04", want: "save the sheet as CSV"},
		{text: "name\nh1\n", options: Options{Skip: []string{"notes"}}, want: `no column "notes" to skip`},
		{text: "name\nh1\n", options: Options{NameColumn: "asset"}, want: `no header with the column "asset"`},
		{text: "{\n\"all\": {,}}", want: "hosts:2: this is not the output of"},
		{text: `{"kind": "Machine"}`, want: "hosts: this is not the output of"},
		{text: `{"_meta": {"hostvars": {}}, "all": {"vars": {"a": "hunter2"}}}`, want: "without --export"},
		{text: `{"_meta": {"hostvars": {"h1": {"group.a": 1}}}, "a": {"hosts": ["h1"]}}`, want: "would both be the label group.a"},
		{text: `{"_meta": {"hostvars": {"h1": {"motd": "` + strings.Repeat("x", 321) + `"}}}}`, want: "host h1, variable motd: the value is 321 bytes"},
		{text: `{"_meta": {"hostvars": {"h1": {}}}}`, options: Options{NameColumn: "a"}, want: "--name-column is for CSV"},
	} {
		_, err := Read("hosts", strings.NewReader(c.text), c.options)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60q gives %v, want %q and no password", c.text, err, c.want)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return copy(p, bytes.Repeat([]byte("h\n"), len(p))), nil }

func TestOversizedInputIsRefused(t *testing.T) {
	var hosts, titles strings.Builder
	for i := range maxHosts + 1 {
		if fmt.Fprintf(&hosts, "h%d\n", i); i <= maxLabels {
			fmt.Fprintf(&titles, ",c%d", i)
		}
	}
	for want, r := range map[string]io.Reader{
		"over 64 MiB":         endless{},
		"over 100000 hosts":   strings.NewReader("name\n" + hosts.String()),
		"over 4000000 values": strings.NewReader("name,rack\nh1" + strings.Repeat(",", maxValues)),
		"has 1025 labels":     strings.NewReader("name" + titles.String() + "\nh1" + titles.String()),
	} {
		if _, err := Read("hosts", r, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSecretsAreLeftOutByName(t *testing.T) {
	secretTitles := []string{"BMC Password", "ansible_ssh_pass", "rootpw", "sshKeyFile", "API-Token", "snmp_community", "vault_x", "Credentials", "clientSecret", "PIN", "Kennwort", "jwt"}
	secretValues := []string{
		"https://root:hunter2@bmc", "https://hunter2@git", "amqp://a:hunter2/x@mq", "root:hunter2@bmc", "-----BEGIN RSA PRIVATE KEY-----\n" + strings.Repeat("hunter2", 99),
		"$ANSIBLE_VAULT;1.1;hunter2", "$6$salt$hunter2", "Server=db;Password=hunter2", "sshpass -p hunter2 ssh",
		"moved in May. IPMI pass: hunter2", "user=root pw=hunter2", "aws_secret_access_key=hunter2", "https://bmc/a?b=c&key=hunter2", "snmp community: hunter2",
		"ipmitool -H bmc -U root -P hunter2", "racadm -r bmc -u root -p hunter2", "curl -u root:hunter2 https://bmc", "Bearer hunter2", "eyJhbGciOiJub25lIn0.eyJhIjoxfQ.",
	}
	check := func(title, value, reason string) {
		inv := mustRead(t, fmt.Sprintf("name,%s\nh1,\"%s\"\n", title, value), Options{})
		if describe(inv) != "h1" || !slices.Equal(inv.LeftOut, []Omission{{title, reason}}) {
			t.Errorf("%s: %.30q gives %q, leaving out %v", title, value, describe(inv), inv.LeftOut)
		}
	}
	for _, title := range secretTitles {
		check(title, "hunter2", reasonSecretName)
	}
	for _, value := range secretValues {
		check("note", value, reasonSecretValue)
	}
	const harmless = "name,keyboard,gpu_passthrough,mapping,author,url,args,note\nh1,us,on,a,ana@example.org,https://vault.example.org:443/a,-p 22 -o StrictHostKeyChecking=no,IPMI: port 623\n"
	if inv := mustRead(t, harmless, Options{}); len(inv.Hosts[0].Labels) != 7 {
		t.Errorf("it leaves out %v", inv.LeftOut)
	}
}

const listingWithALoop = `{"_meta": {"hostvars": {"h1": {"status": {"label": "Active", "value": "active"}, "bios": 1.10, "none": null}}},
 "a": {"hosts": [{"__ansible_unsafe": "h1"}], "children": ["Web"]}, "Web": {"hosts": ["h2"], "children": ["a"]}}`

func TestAListingFromAPluginIsRead(t *testing.T) {
	const want = "h1 bios=1.10 group.Web=true group.a=true status=active\nh2 group.Web=true group.a=true"
	if got := describe(mustRead(t, listingWithALoop, Options{})); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestTheOutputOfTheRealAnsibleIsRead(t *testing.T) {
	if _, err := exec.LookPath("ansible-inventory"); err != nil {
		t.Skip("ansible-inventory is not installed")
	}
	const source = `
all:
  vars: {ansible_become_password: hunter2}
  hosts: {lone: }
  children:
    site_a:
      vars: {site: a}
      children:
        rack01:
          hosts:
            h1: {ansible_host: 10.0.0.1, gpus: 8, ib: true, motd: !unsafe '{{ raw }}', ntp: '{{ site }}.example', disks: [sda]}
            h2:
              bmc: !vault |
                $ANSIBLE_VAULT;1.1;AES256
                6162
`
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "hosts.yml"), []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	list := exec.Command("ansible-inventory", "-i", "hosts.yml", "--list")
	list.Dir, list.Env = dir, append(os.Environ(), "ANSIBLE_HOME="+dir, "LC_ALL=C.UTF-8")
	output, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	inv := mustRead(t, string(output), Options{})
	const want = "h1 ansible_host=10.0.0.1 gpus=8 group.rack01=true group.site_a=true ib=true motd={{ raw }} site=a\nh2 group.rack01=true group.site_a=true site=a\nlone"
	if got := describe(inv); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	leftOut := []Omission{{"ntp", reasonUnrendered}, {"disks", reasonNotScalar}, {"bmc", reasonSecretValue}, {"ansible_become_password", reasonSecretName}}
	if !slices.Equal(inv.LeftOut, leftOut) {
		t.Errorf("it leaves out %v", inv.LeftOut)
	}
}

// FuzzRead demands that whatever is read is fit to send.
func FuzzRead(f *testing.F) {
	for _, text := range savedTables {
		f.Add(text)
	}
	f.Add(listingWithALoop)
	f.Fuzz(func(t *testing.T, text string) {
		inv, err := Read("hosts", strings.NewReader(text), Options{})
		if err != nil {
			return
		}
		seen := map[string]bool{}
		for _, h := range inv.Hosts {
			if err := events.Validate(&events.Machine{Name: h.Name, Labels: h.Labels}); err != nil || seen[h.Name] {
				t.Errorf("%q is repeated or invalid: %v", h.Name, err)
			}
			seen[h.Name] = true
			for key, value := range h.Labels {
				if !selectable(key) || secretValue.MatchString(value) {
					t.Errorf("%q has the label %q=%q", h.Name, key, value)
				}
			}
		}
	})
}
