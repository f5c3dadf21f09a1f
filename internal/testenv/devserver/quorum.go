package devserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	quorumSize = 3

	// askTimeout bounds the wait for a server to tell its role. A frozen one never does.
	askTimeout = time.Second
)

// A role is what a server says that it is doing.
type role int

const (
	notServing role = iota // down, frozen, starting, or in an election
	follower
	leader // also a server that stands alone
)

// A Quorum is three servers that elect a leader, and go on if one of them is lost.
type Quorum struct {
	Members []*Process

	role func(context.Context, *Process) role
}

// memberPorts are the ports of one member. Not every kind of server uses all.
type memberPorts struct{ client, peer, election string }

// A quorumPlan says how to run a quorum of one kind of server.
type quorumPlan struct {
	// member returns the program of member i, given the ports of all.
	member func(i int, all []memberPorts) program
	// join, if it is set, introduces the running members to each other.
	join func([]*Process) error
	role func(context.Context, *Process) role
}

// startQuorum runs plan and waits until every member serves.
func startQuorum(ctx context.Context, plan quorumPlan) (*Quorum, error) {
	var err error
	// Another program can take a port before its server binds it.
	for range 3 {
		q := &Quorum{role: plan.role}
		if err = q.start(ctx, plan); err == nil {
			return q, nil
		}
		if err = errors.Join(err, q.Stop()); ctx.Err() != nil {
			break
		}
	}
	return nil, err
}

func (q *Quorum) start(ctx context.Context, plan quorumPlan) error {
	free, err := freePorts(3 * quorumSize)
	if err != nil {
		return err
	}
	var all []memberPorts
	for ports := range slices.Chunk(free, 3) {
		all = append(all, memberPorts{ports[0], ports[1], ports[2]})
	}
	for i, ports := range all {
		p := &Process{program: plan.member(i, all)}
		q.Members = append(q.Members, p)
		if err := p.prepare(ports.client); err != nil {
			return err
		}
	}
	// A member may not be ready until it has met another, so all start together.
	starts, starting := errgroup.WithContext(ctx)
	for _, p := range q.Members {
		starts.Go(func() error { return p.Start(starting) })
	}
	if err := starts.Wait(); err != nil {
		return err
	}
	if plan.join != nil {
		if err := plan.join(q.Members); err != nil {
			return err
		}
	}
	_, err = q.Leader(ctx)
	return err
}

// Addrs returns the address at which each member takes clients.
func (q *Quorum) Addrs() []string {
	addrs := make([]string, len(q.Members))
	for i, p := range q.Members {
		addrs[i] = p.Addr
	}
	return addrs
}

// Leader waits until one member leads and all the others follow, and returns the
// leader. It leaves out the members in lost.
func (q *Quorum) Leader(ctx context.Context, lost ...*Process) (*Process, error) {
	var leaders []*Process
	err := poll(ctx, func(ctx context.Context) (bool, error) {
		leaders = nil
		for _, p := range q.Members {
			if slices.Contains(lost, p) {
				continue
			}
			switch q.role(ctx, p) {
			case notServing:
				return false, nil
			case leader:
				leaders = append(leaders, p)
			}
		}
		return len(leaders) == 1, nil
	})
	if err != nil {
		return nil, fmt.Errorf("waiting for the servers at %v to have one leader: %w", q.Addrs(), err)
	}
	return leaders[0], nil
}

// Stop ends every member and removes its data.
func (q *Quorum) Stop() (err error) {
	for _, p := range q.Members {
		err = errors.Join(err, p.Stop())
	}
	return err
}
