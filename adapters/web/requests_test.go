package web

import (
	"net/http"
	"testing"
)

const borrowToken = "borrow-0123456789abcdef"

// post sends no body.
func (c caller) post(path string, status int) {
	c.t.Helper()
	c.method = http.MethodPost
	c.expect(path, "", status)
}

func TestOnlyAGrantIsAnsweredWithSuccess(t *testing.T) {
	full, _ := serveDaemon(t, Config{Token: fullToken, BorrowToken: borrowToken})
	full.publish(`[{"kind": "Machine", "name": "a", "ready": true}, {"kind": "Machine", "name": "b", "ready": true},
		{"kind": "Budget", "name": "one", "maxDown": 1}]`)
	c, requests := full.bearing(borrowToken), fleetPath+"requests"

	c.expect(requests+"?dryRun=true", `{"id": "first", "machines": ["b"]}`, http.StatusOK)
	c.expect(requests+"/first", "", http.StatusNotFound)
	c.expect(requests, `{"id": "first", "machines": ["a"]}`, http.StatusOK, `"Granted"`)
	c.expect(requests, `{"id": "first", "machines": ["a"]}`, http.StatusOK)
	c.expect(requests, `{"id": "first", "machines": ["b"]}`, http.StatusUnprocessableEntity)
	c.expect(requests+"?wait=10ms", `{"id": "second", "machines": ["b"]}`, http.StatusLocked, "budget one")
	c.expect(requests, `{"id": "both", "machines": ["a", "b"]}`, http.StatusUnprocessableEntity, "budget one")
	c.expect(requests, `{"id": "typo", "machines": ["z9"]}`, http.StatusUnprocessableEntity, "z9")
	c.expect(requests, `{"id": "none", "machines": []}`, http.StatusBadRequest, "machines is empty")
	c.expect(requests, `{"kind": "Freeze", "id": "x", "machines": ["a"]}`, http.StatusBadRequest)

	c.post(requests+"/first/return?ifWaiting=true", http.StatusConflict)
	c.post(requests+"/first/return", http.StatusOK)
	c.post(requests+"/nobody/return", http.StatusNotFound)
	c.expect(requests+"/second?wait=30s", "", http.StatusOK)
	c.expect(requests, `{"id": "first", "machines": ["a"]}`, http.StatusGone)
}

func TestEachTokenDoesOnlyItsJob(t *testing.T) {
	full, _ := serveDaemon(t, Config{Token: fullToken, ReadToken: readToken, BorrowToken: borrowToken})
	full.bearing(borrowToken).expect(fleetPath+"events", `{"kind": "Freeze"}`, http.StatusForbidden)
	full.bearing(borrowToken).expect(fleetPath+"status", "", http.StatusForbidden)
	full.bearing(readToken).expect(fleetPath+"requests", `{"id": "r", "machines": ["a"]}`, http.StatusForbidden)
	full.bearing(readToken).post(fleetPath+"requests/r/return", http.StatusForbidden)
}
