package idindex

import (
	"context"
	"math/big"
	"math/bits"

	"go.mongodb.org/mongo-driver/v2/mongo/readpref"

	"github.com/objectid/objectid"
	"github.com/objectid/objectid/internal/mongoinfo"
)

// Partition cuts r into up to n ranges that tile it and hold equal numbers of
// documents.
func (x Index) Partition(ctx context.Context, r objectid.Range, n int) ([]objectid.Range, error) {
	p := partitioner{Index: x}
	if n > 1 && !r.IsEmpty() {
		if err := p.findCuts(ctx, r, int64(n)); err != nil {
			return nil, err
		}
	}
	var parts []objectid.Range
	for _, last := range append(p.cuts, r.Max()) {
		if r.Contains(last) { // an _id that repeats across shards can be found twice
			parts = append(parts, objectid.Span(r.Min(), last))
			r = r.Above(last)
		}
	}
	return parts, nil
}

// A partitioner finds the _id that ends each part.
//
// It counts the documents in a few pieces of the range, which gives their total
// and shows in which piece each cut falls. Then it skips through only those pieces
// to the exact document. Through mongos, a skip makes the shards send every key,
// while a count is done on the shards. So there it counts again in ever smaller
// pieces, until the skip that is left is short.
type partitioner struct {
	Index
	mongos bool
	cuts   []objectid.ID // in order
}

const (
	firstPieces = 64   // how many pieces the whole range is counted in
	laterPieces = 8    // how many a piece is counted in again
	shortSkip   = 2000 // keys that cost mongos about as much as that second count
)

func (p *partitioner) findCuts(ctx context.Context, r objectid.Range, n int64) error {
	pieces, err := p.divide(ctx, r, firstPieces)
	if err != nil {
		return err
	}
	counts, total := make([]int64, len(pieces)), int64(0)
	for i, piece := range pieces {
		if counts[i], err = p.Count(ctx, piece); err != nil {
			return err
		}
		total += counts[i]
	}
	// A rank is a document's place in _id order, from 1. Part i ends at total*i/n.
	var ranks []int64
	for i, n := int64(1), min(n, total); i < n; i++ {
		high, low := bits.Mul64(uint64(total), uint64(i))
		rank, _ := bits.Div64(high, low, uint64(n))
		ranks = append(ranks, int64(rank))
	}
	if total > shortSkip {
		// There may be no primary. A server that will not say is taken for a plain one.
		server, _ := mongoinfo.Hello(ctx, p.Coll.Database(), readpref.Nearest())
		p.mongos = server.IsMongos()
	}
	for i, piece := range pieces {
		if ranks, err = p.cutPiece(ctx, piece, counts[i], ranks); err != nil {
			return err
		}
	}
	return nil
}

// cutPiece finds the documents of piece, which holds count, whose ranks in it are
// given. It returns the ranks that lie beyond it, counted from its end.
func (p *partitioner) cutPiece(ctx context.Context, piece objectid.Range, count int64, ranks []int64) (beyond []int64, err error) {
	inside := 0
	for inside < len(ranks) && ranks[inside] <= count {
		inside++
	}
	ranks, beyond = ranks[:inside], ranks[inside:]
	for i := range beyond {
		beyond[i] -= count
	}
	if inside > 0 && p.mongos && ranks[inside-1] > shortSkip*int64(inside) && piece.Min() != piece.Max() {
		return beyond, p.countTo(ctx, piece, ranks)
	}
	return beyond, p.skipTo(ctx, piece, ranks)
}

// countTo finds the documents with the given ranks in r by counting its pieces.
func (p *partitioner) countTo(ctx context.Context, r objectid.Range, ranks []int64) error {
	pieces, err := p.divide(ctx, r, laterPieces)
	for i := 0; i < len(pieces) && len(ranks) > 0 && err == nil; i++ {
		var count int64
		if count, err = p.Count(ctx, pieces[i]); err == nil {
			ranks, err = p.cutPiece(ctx, pieces[i], count, ranks)
		}
	}
	return err
}

// skipTo finds the documents with the given ranks in r by skipping the others.
func (p *partitioner) skipTo(ctx context.Context, r objectid.Range, ranks []int64) error {
	passed := int64(0)
	for _, rank := range ranks {
		ids, err := p.read(ctx, r, Ascending, rank-passed-1, 1)
		if len(ids) == 0 {
			return err // without one, documents have been deleted since they were counted
		}
		p.cuts = append(p.cuts, ids[0])
		r, passed = r.Above(ids[0]), rank
	}
	return nil
}

// divide returns up to n pieces that tile r from its first document to its last,
// and are equally wide when IDs are read as numbers.
func (p *partitioner) divide(ctx context.Context, r objectid.Range, n int64) (pieces []objectid.Range, err error) {
	if r, err = p.Trim(ctx, r); err != nil {
		return nil, err
	}
	number := func(id objectid.ID) *big.Int { return new(big.Int).SetBytes(id[:]) }
	for ; !r.IsEmpty(); n-- {
		first, end := number(r.Min()), number(r.Max())
		end.Sub(end, first).Div(end, big.NewInt(n)).Add(end, first)
		var last objectid.ID
		end.FillBytes(last[:])
		pieces = append(pieces, objectid.Span(r.Min(), last))
		r = r.Above(last)
	}
	return pieces, nil
}
