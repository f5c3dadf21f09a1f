package twins

import (
	_ "wrapper/model"       // want "on model.UserID too"
	_ "wrapper/twins/model" // want "on model.UserID too"

	_ "github.com/gin-gonic/gin/binding"
)
