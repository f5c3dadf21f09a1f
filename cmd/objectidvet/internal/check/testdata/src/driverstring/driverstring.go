package driverstring

import (
	"errors"
	"fmt"
	"log"
	"testing"

	"github.com/objectid/objectid"
	"go.mongodb.org/mongo-driver/v2/bson"
)

type reply struct{ ID string }

type embeds struct{ bson.ObjectID }

type sessions interface{ Logout(user string) error }

func wrong(id bson.ObjectID, owner *bson.ObjectID, e embeds, headers map[string]string, s sessions) reply {
	headers["Location"] = "/orders/" + id.String()      // want `the text of id is ObjectID`
	headers[owner.String()] = e.String()                // want `of owner is` `of e is`
	headers["a"] = fmt.Sprintf("%d%% %s/%T", 1, id, id) // want `of id is`
	headers["b"] = fmt.Sprint(owner, *owner)            // want `of owner is` `of \*owner is`
	log.Print(s.Logout(id.String()))                    // want `of id is`
	text := id.String()                                 // want `of id is`
	log.Print(text)
	return reply{ID: text}
}

type logger interface{ Infow(message string, fields ...any) }

type notFound struct{ id string }

func newNotFound(id string) *notFound { return &notFound{id} }

func (e *notFound) Error() string { return "no " + bson.ObjectID{}.String() }

func right(t *testing.T, l logger, id bson.ObjectID, ours objectid.ID) []any {
	log.Println("made", id.String())
	t.Fatal(fmt.Sprint(id))
	l.Infow("made", map[string]string{"id": id.String()})
	text := id.String()
	message := fmt.Sprintf("no order %s", text)
	if id.IsZero() {
		panic(message)
	}
	return []any{
		errors.New(message), fmt.Errorf("no order %s", id.String()), &notFound{id.String()}, newNotFound(id.String()),
		id.Hex(), id.String()[10:34], ours.String(), bson.ObjectID(ours).String(), fmt.Sprintf("%[2]s %[1]T", id, ""),
	}
}
