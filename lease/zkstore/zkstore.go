// Package zkstore keeps leases in ZooKeeper, one persistent node a slot.
//
// It uses no ephemeral nodes or watches: a client learns that its session expired
// only once a partition heals, which is too late to stop making IDs.
package zkstore

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"

	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/lease/internal/record"
)

// clockNode is written only for the time that the server stamps on it.
const clockNode = "clock"

// A Store implements [lease.Store]. An error for a refused login or a missing
// right matches [fs.ErrPermission].
type Store struct {
	conn *zk.Conn
	path string
}

var _ lease.Store = (*Store)(nil)

// New returns a store in the children of the absolute path, which must hold nothing
// else. Get conn from [Connect].
//
// Nodes are created as needed, each with its parent's ACL. If that has a digest entry,
// the client needs the admin right on the parent in order to read it.
func New(conn *zk.Conn, path string) *Store { return &Store{conn, path} }

func (s *Store) node(slot uint32) string {
	return path.Join(s.path, strconv.FormatUint(uint64(slot), 10))
}

// await runs f, as the client takes no context. A call that is abandoned may still
// take effect; the version check makes that safe.
func await[T any](ctx context.Context, node string, f func() (T, error)) (zero T, err error) {
	if err := ctx.Err(); err != nil {
		return zero, err
	}
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = f()
		done <- err
	}()
	select {
	case err = <-done:
		if err == nil {
			return result, nil
		}
	case <-ctx.Done():
		err = ctx.Err()
	}
	return zero, nodeError(node, err)
}

// nodeError names the node that a call failed on, and marks a refusal that trying
// again would not mend.
func nodeError(node string, err error) error {
	switch {
	case errors.Is(err, zk.ErrNoAuth), errors.Is(err, zk.ErrAuthFailed):
		err = fmt.Errorf("%w: %w", fs.ErrPermission, err)
	case errors.Is(err, zk.ErrInvalidPath):
		err = fmt.Errorf("%w: %w", fs.ErrInvalid, err)
	}
	return fmt.Errorf("node %q: %w", node, err)
}

// create makes node and any missing parents.
func (s *Store) create(node string, data []byte) error {
	parent := path.Dir(node)
	acl, _, err := s.conn.GetACL(parent)
	if errors.Is(err, zk.ErrNoNode) && parent != node {
		if err = s.create(parent, nil); err == nil || errors.Is(err, zk.ErrNodeExists) {
			acl, _, err = s.conn.GetACL(parent)
		}
	}
	if err != nil {
		return err
	}
	if slices.ContainsFunc(acl, masked) {
		return fmt.Errorf("%w: copying the digest ACL of %q takes the admin right on that node", fs.ErrPermission, parent)
	}
	_, err = s.conn.Create(node, data, zk.FlagPersistent, acl)
	return err
}

// masked reports whether the server has put an x in place of a password's hash, as it
// does for a client without the admin right. No login would match a copy of the entry.
func masked(entry zk.ACL) bool { return entry.Scheme == "digest" && strings.HasSuffix(entry.ID, ":x") }

// Now returns the time on the leader. It takes a write to learn it.
func (s *Store) Now(ctx context.Context) (time.Time, error) {
	const anyVersion = -1
	node := path.Join(s.path, clockNode)
	return await(ctx, node, func() (time.Time, error) {
		stat, err := s.conn.Set(node, nil, anyVersion)
		if errors.Is(err, zk.ErrNoNode) {
			if err = s.create(node, nil); err == nil || errors.Is(err, zk.ErrNodeExists) {
				stat, err = s.conn.Set(node, nil, anyVersion)
			}
		}
		if err != nil {
			return time.Time{}, err
		}
		return time.UnixMilli(stat.Mtime), nil
	})
}

// Get implements [lease.Store].
func (s *Store) Get(ctx context.Context, slot uint32) (lease.Record, error) {
	var data []byte
	node := s.node(slot)
	stat, err := await(ctx, node, func() (stat *zk.Stat, err error) {
		data, stat, err = s.conn.Get(node)
		return stat, err
	})
	if errors.Is(err, zk.ErrNoNode) {
		return lease.Record{Slot: slot}, nil
	} else if err != nil {
		return lease.Record{}, err
	}
	r, err := record.Decode(data, json.Unmarshal, slot, int64(stat.Version)+1)
	if err != nil {
		return lease.Record{}, record.Bad(fmt.Sprintf("slot %d at %s", slot, node), err)
	}
	return r, nil
}

// List implements [lease.Store].
func (s *Store) List(ctx context.Context) ([]lease.Record, error) {
	names, err := await(ctx, s.path, func() ([]string, error) {
		names, _, err := s.conn.Children(path.Clean(s.path))
		return names, err
	})
	if err != nil && !errors.Is(err, zk.ErrNoNode) {
		return nil, err
	}
	var mu sync.Mutex // guards list
	var list record.List
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(32)
	for _, name := range names {
		if name == clockNode {
			continue
		}
		reads.Go(func() error {
			r, err := s.getChild(ctx, name)
			if err == nil && r.Revision == 0 {
				return nil // deleted since it was listed
			}
			mu.Lock()
			defer mu.Unlock()
			return list.Add(r, err)
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return list.Result()
}

func (s *Store) getChild(ctx context.Context, name string) (lease.Record, error) {
	node := path.Join(s.path, name)
	slot, err := strconv.ParseUint(name, 10, 32)
	if err != nil || s.node(uint32(slot)) != node {
		return lease.Record{}, record.NotASlot(fmt.Sprintf("%.200q", node))
	}
	return s.Get(ctx, uint32(slot))
}

// CompareAndSwap implements [lease.Store].
func (s *Store) CompareAndSwap(ctx context.Context, old, next lease.Record) error {
	data, err := json.Marshal(record.Encode(next))
	if err != nil {
		return err
	}
	node := s.node(old.Slot)
	_, err = await(ctx, node, func() (*zk.Stat, error) {
		if old.Revision == 0 {
			return nil, s.create(node, data)
		}
		return nil, s.replace(node, old, data)
	})
	if errors.Is(err, zk.ErrNodeExists) || errors.Is(err, zk.ErrBadVersion) || errors.Is(err, zk.ErrNoNode) {
		return lease.ErrConflict
	}
	return err
}

// replace writes data over node if it holds old. ZooKeeper can make a write depend only on
// the version, so the contents are read first.
func (s *Store) replace(node string, old lease.Record, data []byte) error {
	was, read, err := s.conn.Get(node)
	if err != nil {
		return err
	}
	if stored, err := record.Decode(was, json.Unmarshal, old.Slot, int64(read.Version)+1); err != nil || !record.Same(stored, old) {
		return zk.ErrBadVersion
	}
	written, err := s.conn.Set(node, data, read.Version)
	if err != nil || written.Czxid == read.Czxid {
		return err
	}
	// In between, the node was deleted, made again and brought to the same version. The window
	// that was overwritten is unknown, so make the record a bad one, which no holder will use.
	_, err = s.conn.Set(node, []byte(`{"corrupt":"overwritten by an earlier holder"}`), -1)
	return cmp.Or(err, zk.ErrBadVersion)
}
