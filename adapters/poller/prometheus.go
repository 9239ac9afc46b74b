package poller

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/foldout-dev/foldout/adapters/internal/secreturl"
)

const maxAnswerBytes = 8 << 20

// Prometheus returns a Probe that is good while a PromQL query gives at least one
// value, and all are within bounds. Token, if not nil, gives a bearer token for each request.
func Prometheus(address, query string, bounds Bounds, token func() (string, error)) (Probe, error) {
	base, err := secreturl.Parse(address)
	switch {
	case err != nil:
		return nil, fmt.Errorf("--prometheus %w", err)
	case strings.TrimSpace(query) == "":
		return nil, errors.New("--prometheus needs a --query")
	// A comparison inside the query would drop the bad series, and leave the good ones to open the gate.
	case !bounds.given():
		return nil, errors.New("--query needs --below or --above, to say which values are good")
	}
	endpoint, form := base.JoinPath("api/v1/query").String(), url.Values{"query": {query}}.Encode()
	return func(ctx context.Context) (string, error) {
		samples, err := ask(ctx, endpoint, form, token)
		if err != nil {
			return "", fmt.Errorf("no reading from Prometheus: %w", err)
		}
		if len(samples) == 0 {
			return "", errors.New("the query gave an empty answer")
		}
		worst := samples[0]
		for _, s := range samples {
			if bounds.margin(s.value) < bounds.margin(worst.value) {
				worst = s
			}
		}
		if len(samples) == 1 {
			return bounds.judge(worst.value, "")
		}
		return bounds.judge(worst.value, fmt.Sprintf(", the worst of %d series: %s", len(samples), worst.name()))
	}, nil
}

// A sample is one series of an answer.
type sample struct {
	Labels map[string]string `json:"metric"`
	// Pair is a time and a number in quotes.
	Pair  [2]json.RawMessage `json:"value"`
	value float64
}

func (s sample) name() string {
	var pairs []string
	for _, label := range slices.Sorted(maps.Keys(s.Labels)) {
		pairs = append(pairs, label+"="+s.Labels[label])
	}
	return strings.Join(pairs, " ")
}

type answer struct {
	Status   string   `json:"status"`
	Error    string   `json:"error"`
	Warnings []string `json:"warnings"`
	Data     struct {
		ResultType string          `json:"resultType"`
		Result     json.RawMessage `json:"result"`
	} `json:"data"`
}

func ask(ctx context.Context, endpoint, form string, token func() (string, error)) ([]sample, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(form))
	if err != nil {
		return nil, errors.New("its URL is malformed")
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if token != nil {
		bearer, err := token()
		if err != nil {
			return nil, err
		}
		request.Header.Set("Authorization", "Bearer "+bearer)
	}
	response, err := secreturl.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var a answer
	unreadable := json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(&a)
	switch {
	case a.Error != "":
		return nil, errors.New(a.Error)
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	case unreadable != nil || a.Status != "success":
		return nil, errors.New("its answer is cut short, above 8 MiB, or not that of the query API")
	// That is how a server says that one of its stores did not answer, which may be the one with the bad series.
	case len(a.Warnings) > 0:
		return nil, fmt.Errorf("its answer may be partial: %s", a.Warnings[0])
	}
	return a.samples()
}

func (a *answer) samples() (samples []sample, err error) {
	switch a.Data.ResultType {
	case "vector":
		err = json.Unmarshal(a.Data.Result, &samples)
	case "scalar":
		samples = make([]sample, 1)
		err = json.Unmarshal(a.Data.Result, &samples[0].Pair)
	default:
		return nil, fmt.Errorf("the query gives a %s, and must give an instant vector or a scalar", a.Data.ResultType)
	}
	for i := 0; i < len(samples) && err == nil; i++ {
		samples[i].value, err = strconv.ParseFloat(strings.Trim(string(samples[i].Pair[1]), `"`), 64)
	}
	if err != nil {
		return nil, errors.New("the query gives something other than numbers")
	}
	return samples, nil
}
