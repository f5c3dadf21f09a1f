package interop

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/stretchr/testify/require"

	"github.com/objectid/objectid"
)

func TestGinBinding(t *testing.T) {
	type params struct {
		ID       objectid.ID   `form:"id" uri:"id" json:"id" binding:"required"`
		Optional *objectid.ID  `form:"optional" json:"optional"`
		List     []objectid.ID `form:"list" json:"list"`
	}
	var got params
	var err error
	gin.SetMode(gin.TestMode)
	router := gin.New()
	router.Any("/", func(c *gin.Context) { err = c.ShouldBind(&got) })
	router.GET("/:id", func(c *gin.Context) { err = c.ShouldBindUri(&got) })
	bind := func(method, target, contentType, body string) {
		got, err = params{}, http.ErrAbortHandler
		r := httptest.NewRequest(method, target, strings.NewReader(body))
		r.Header.Set("Content-Type", contentType)
		router.ServeHTTP(httptest.NewRecorder(), r)
	}

	id := numberLike.String()
	for name, send := range map[string]func(string){
		"query": func(s string) { bind("GET", "/?id="+s, "", "") },
		"URI":   func(s string) { bind("GET", "/"+s, "", "") },
		"form":  func(s string) { bind("POST", "/", gin.MIMEPOSTForm, "id="+s) },
		"JSON":  func(s string) { bind("POST", "/", gin.MIMEJSON, `{"id":"`+s+`"}`) },
	} {
		send(id)
		require.NoError(t, err, name)
		require.Equal(t, params{ID: numberLike}, got, name)
		send("hello-world!")
		require.ErrorIs(t, err, objectid.ErrInvalid, name)
		for _, unset := range []string{"", objectid.ID{}.String()} {
			send(unset)
			require.ErrorContains(t, err, "'required' tag", name)
		}
	}

	bind("GET", "/?id="+id+"&optional="+id+"&list="+id+"&list="+id, "", "")
	require.NoError(t, err)
	require.Equal(t, params{numberLike, &numberLike, []objectid.ID{numberLike, numberLike}}, got)
}
