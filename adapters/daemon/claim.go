package daemon

import (
	"encoding/json"
	"errors"

	"github.com/nats-io/nats.go"

	"github.com/foldout-dev/foldout/engine/state"
	"github.com/foldout-dev/foldout/events"
	"github.com/foldout-dev/foldout/projections/words"
)

type claimRequest struct {
	Command string `json:"command"`
	Seq     uint64 `json:"seq"`
	// Peek asks only whether a claim would be turned away for now. Nothing need be stored for that.
	Peek bool `json:"peek"`
	// Checkpoint says that Seq acknowledged a Checkpoint result, and not a Started one.
	Checkpoint bool `json:"checkpoint"`
}

type claimReply struct {
	Claim events.Claim `json:"claim,omitempty"`
	// Checkpoint is the verdict on one. It is apart from Claim, so that the answer of a
	// release which knows no checkpoints cannot be taken for a pass.
	Checkpoint string      `json:"checkpoint,omitempty"`
	Reason     events.Code `json:"reason,omitempty"`
	Text       string      `json:"text,omitempty"`
	Error      string      `json:"error,omitempty"`
}

func (s *service) serveClaim(request *nats.Msg) error {
	reply, err := s.claim(request.Data)
	if err != nil {
		reply.Error = err.Error()
	}
	data, err := json.Marshal(reply)
	if err != nil {
		return err
	}
	return request.Respond(data)
}

func (s *service) claim(data []byte) (reply claimReply, err error) {
	var request claimRequest
	if json.Unmarshal(data, &request) != nil || request.Command == "" || request.Seq == 0 && (!request.Peek || request.Checkpoint) {
		return reply, errors.New(`a claim is {"command": ID, "seq": N}, where N acknowledged the command's Started result`)
	}
	// A peek names no message, and yet must not overlook a thaw that is stored.
	if request.Peek {
		err = s.catchUp()
	} else {
		err = s.awaitPlanned(s.serving, request.Seq)
	}
	if err != nil {
		return reply, err
	}
	s.live(func(now *state.State) {
		if request.Checkpoint {
			reply, err = checkpointReply(now, request)
		} else if claim := now.Claim(request.Command); !request.Peek || claim == events.ClaimFrozen && heldUp(now, request.Command) {
			reply.Claim = claim
		}
	})
	return reply, err
}

// heldUp reports whether an open command waits for a freeze or a hold to end.
func heldUp(s *state.State, command string) bool {
	m := s.MachineOfCommand(command)
	return s.Suspended(m.Op) || m.Op.Deferred != "" && m.Hold != nil
}

func checkpointReply(s *state.State, request claimRequest) (claimReply, error) {
	m := s.MachineOfCommand(request.Command)
	if m == nil || m.Op.Outcome != events.Started {
		return claimReply{Checkpoint: "Refused", Reason: events.NotFound, Text: "the command is not under way"}, nil
	}
	answer := m.Op.Checkpoint
	if answer == nil || answer.Event.Seq < request.Seq || !answer.Answered {
		return claimReply{}, errors.New("that checkpoint has not been answered: publish another, and ask again")
	}
	if answer.Refused == "" {
		return claimReply{Checkpoint: "Passed"}, nil
	}
	text := words.Objection(answer.Refused)
	if answer.Refused == events.Held && m.Hold != nil {
		text += " by " + m.Hold.By
	}
	return claimReply{Checkpoint: "Refused", Reason: answer.Refused, Text: text}, nil
}
