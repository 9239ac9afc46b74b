package selector

import "testing"

func TestSelectorsNameAnInventorysValues(t *testing.T) {
	labels := map[string]string{"site": "DC 1", "rack": "a01", "ip-address": "10.0.0.1/24", "type": "R760 (GPU, 8x)"}
	for text, want := range map[string]bool{
		"site=DC 1": true, "site = DC 1 , rack==a01": true, "site!=DC 1": false, "ip-address=10.0.0.1/24": true, "type=R760 (GPU, 8x)": true,
		"rack in (a01,a02),site=DC 1": true, "rack notin (a01, a02)": false, "!spare,rack": true, "rack=": false,
	} {
		s, err := Parse(text)
		if err != nil || s.Matches(func(key string) (string, bool) { value, ok := labels[key]; return value, ok }) != want {
			t.Errorf("%q gives %+v, %v, and should give %t", text, s, err, want)
		}
	}
	for _, text := range []string{"", " ", ",", "rack=a01,", ",rack!=a01", "rack!=a01 role=db", "rack in (a01", "n>1", "=a"} {
		if s, err := Parse(text); err == nil {
			t.Errorf("%q is taken for %+v", text, s)
		}
	}
}
