// Package secreturl owns HTTP requests to an address that must appear in no log and no history.
package secreturl

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/url"
)

// Parse accepts an http or https URL. Its error does not repeat it.
func Parse(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("must be a URL that begins with http:// or https://")
	}
	return u, nil
}

// A redirect turns a POST into a GET, whose success would say nothing. So it is an answer like any other.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Do sends a request. Its error gives the cause without the address, whose host alone is the secret of some services.
func Do(request *http.Request) (*http.Response, error) {
	response, err := client.Do(request)
	if err == nil {
		return response, nil
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, errors.New("no answer came in time")
	}
	if _, is := errors.AsType[*net.DNSError](err); is {
		return nil, errors.New("its host name could not be looked up")
	}
	if _, is := errors.AsType[x509.HostnameError](err); is {
		return nil, errors.New("its certificate is for another name")
	}
	if cause, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		return nil, cause
	}
	// Each of these wraps the cause in the address.
	for {
		if outer, is := errors.AsType[*url.Error](err); is {
			err = outer.Err
		} else if outer, is := errors.AsType[*net.OpError](err); is {
			err = outer.Err
		} else {
			return nil, err
		}
	}
}
