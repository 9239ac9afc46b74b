package words

import (
	"cmp"
	"strings"
)

// Compare orders names as people do, with runs of digits as numbers: web-2 comes before web-10.
func Compare(a, b string) int {
	for x, y := a, b; x != "" && y != ""; {
		m, n := leadingDigits(x), leadingDigits(y)
		if m == 0 || n == 0 {
			if x[0] != y[0] {
				return cmp.Compare(x[0], y[0])
			}
			m, n = 1, 1
		} else {
			p, q := strings.TrimLeft(x[:m], "0"), strings.TrimLeft(y[:n], "0")
			if order := cmp.Or(len(p)-len(q), strings.Compare(p, q)); order != 0 {
				return order
			}
		}
		if x, y = x[m:], y[n:]; (x == "") != (y == "") {
			return len(x) - len(y)
		}
	}
	return strings.Compare(a, b)
}

func leadingDigits(s string) (n int) {
	for n < len(s) && '0' <= s[n] && s[n] <= '9' {
		n++
	}
	return n
}
