// Package etcdstore keeps leases in etcd, one key a slot. It is a module of its own,
// so that only its users depend on gRPC.
//
// It does not use etcd's own leases or watches. A client that is cut off is not told
// that its etcd lease has expired, and the expiry would delete the record that keeps
// the slot's next holder out of the seconds already used.
package etcdstore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/objectid/objectid/lease"
	"github.com/objectid/objectid/lease/internal/record"
)

// pageSize is how many records List asks for at once.
const pageSize = 1000

// A Store implements [lease.Store]. An error for a refused login or a missing
// right matches [fs.ErrPermission].
type Store struct {
	client *clientv3.Client
	prefix string // ends in a slash
}

var _ lease.Store = (*Store)(nil)

// New returns a store in the keys <prefix>/<slot>. Nothing else may be kept under
// <prefix>/. Slashes at the end of prefix make no difference.
//
// Give the client every member's address, and keepalives as in the example. Without
// them it goes on sending a share of its calls to a member that has frozen.
func New(client *clientv3.Client, prefix string) *Store {
	return &Store{client, strings.TrimRight(prefix, "/") + "/"}
}

func (s *Store) key(slot uint32) string { return s.prefix + strconv.FormatUint(uint64(slot), 10) }

// Now returns the time on this host, as etcd tells its clients no time. So
// [lease.WithMaxSkew] checks nothing with this store, and a holder whose clock is
// ahead keeps others out of its slot until their clocks have caught up.
func (s *Store) Now(ctx context.Context) (time.Time, error) {
	if err := ctx.Err(); err != nil {
		return time.Time{}, err
	}
	return time.Now().Round(0), nil
}

// Get implements [lease.Store].
func (s *Store) Get(ctx context.Context, slot uint32) (lease.Record, error) {
	// With WithRequireLeader, a member that is cut off from the others fails a call
	// at once, and the next call goes to another.
	resp, err := s.client.Get(clientv3.WithRequireLeader(ctx), s.key(slot))
	if err != nil {
		return lease.Record{}, keyError(s.key(slot), err)
	}
	if len(resp.Kvs) == 0 {
		return lease.Record{Slot: slot}, nil
	}
	return s.decode(resp.Kvs[0])
}

// List implements [lease.Store].
func (s *Store) List(ctx context.Context) ([]lease.Record, error) {
	ctx = clientv3.WithRequireLeader(ctx)
	var list record.List
	// Each page is read at the latest revision, so a compaction between pages does no harm.
	for from, end := s.prefix, clientv3.GetPrefixRangeEnd(s.prefix); ; {
		page, err := s.client.Get(ctx, from, clientv3.WithRange(end), clientv3.WithLimit(pageSize))
		if err != nil {
			return nil, keyError(s.prefix, err)
		}
		for _, kv := range page.Kvs {
			if err := list.Add(s.decode(kv)); err != nil {
				return nil, err
			}
			from = string(kv.Key) + "\x00" // the least key after this one
		}
		if !page.More {
			return list.Result()
		}
	}
}

// decode reads a key that begins with s.prefix. Its version counts its writes, as a
// record's revision does.
func (s *Store) decode(kv *mvccpb.KeyValue) (lease.Record, error) {
	key := string(kv.Key)
	slot, err := strconv.ParseUint(strings.TrimPrefix(key, s.prefix), 10, 32)
	if err != nil || s.key(uint32(slot)) != key {
		return lease.Record{}, record.NotASlot(fmt.Sprintf("%.200q", key))
	}
	r, err := record.Decode(kv.Value, json.Unmarshal, uint32(slot), kv.Version)
	if err != nil {
		return lease.Record{}, record.Bad(fmt.Sprintf("slot %d at %s", slot, key), err)
	}
	return r, nil
}

// CompareAndSwap implements [lease.Store].
func (s *Store) CompareAndSwap(ctx context.Context, old, next lease.Record) error {
	data, err := json.Marshal(record.Encode(next))
	if err != nil {
		return err
	}
	key := s.key(old.Slot)
	putIf := func(conditions ...clientv3.Cmp) (*clientv3.TxnResponse, error) {
		return s.client.Txn(clientv3.WithRequireLeader(ctx)).If(conditions...).Then(clientv3.OpPut(key, string(data))).Else(clientv3.OpGet(key)).Commit()
	}
	// The value is compared too, since a key that is deleted starts its versions again.
	unchanged := []clientv3.Cmp{clientv3.Compare(clientv3.Version(key), "=", old.Revision)} // 0 if there is no such key
	if old.Revision > 0 {
		was, _ := json.Marshal(record.Encode(old)) // it has the same types as next
		unchanged = append(unchanged, clientv3.Compare(clientv3.Value(key), "=", string(was)))
	}
	resp, err := putIf(unchanged...)
	if err == nil && !resp.Succeeded {
		// Another program may have spelled the same record with other bytes.
		for _, kv := range resp.Responses[0].GetResponseRange().GetKvs() {
			if stored, bad := s.decode(kv); bad == nil && record.Same(stored, old) {
				resp, err = putIf(clientv3.Compare(clientv3.ModRevision(key), "=", kv.ModRevision))
			}
		}
	}
	if err != nil {
		return keyError(key, err)
	}
	if !resp.Succeeded {
		return lease.ErrConflict
	}
	return nil
}

// keyError names the key that a call failed on, and marks a refusal that trying
// again would not mend.
func keyError(key string, err error) error {
	for _, refusal := range []error{rpctypes.ErrAuthFailed, rpctypes.ErrUserEmpty, rpctypes.ErrPermissionDenied} {
		if errors.Is(err, refusal) {
			return fmt.Errorf("key %q: %w: %w", key, fs.ErrPermission, err)
		}
	}
	return fmt.Errorf("key %q: %w", key, err)
}
