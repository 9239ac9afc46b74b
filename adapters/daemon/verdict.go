package daemon

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
)

func verdictSubject(fleet string) string { return "foldout." + fleet + ".verdict" }

// serveVerdict tells a publisher what came of a message. Unlike a query's answer, this is one plain
// reply, so that the request function of any NATS client is enough to ask.
func (s *service) serveVerdict(request *nats.Msg) error {
	reply, err := s.verdict(request.Data)
	if err == nil {
		if err = request.Respond(reply); !errors.Is(err, nats.ErrMaxPayload) {
			return err
		}
		err = errors.New("the objections to that message do not fit in a reply: see `foldout log --kind Reject --kind Skip`")
	}
	if reply, err = json.Marshal(map[string]string{"error": err.Error()}); err != nil {
		return err
	}
	return request.Respond(reply)
}

func (s *service) verdict(data []byte) ([]byte, error) {
	var request struct {
		Seq uint64 `json:"seq"`
	}
	if json.Unmarshal(data, &request) != nil || request.Seq == 0 {
		return nil, errors.New(`a request for a verdict is {"seq": N}, where N acknowledged the message`)
	}
	if s.config.Answer == nil {
		return nil, errors.New("this daemon answers no queries")
	}
	if err := s.catchUp(); err != nil {
		return nil, err
	}
	var reply bytes.Buffer
	err := s.config.Answer(s.serving, s.source(), fmt.Appendf(nil, `{"verb": "verdict", "through": %d}`, request.Seq), &reply)
	return reply.Bytes(), err
}
