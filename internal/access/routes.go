package access

import "hubbub/internal/topics"

// routeRights says what each route needs. One that is not listed needs Admin, so a new route is closed until it is.
func routeRights(names topics.Names, privateCloud bool) map[string]Rights {
	cloud := Public
	if privateCloud {
		cloud = View
	}
	rights := map[string]Rights{
		"/": Admin,

		"GET /{$}": Public, "GET /assets/": Public, "GET /favicon.ico": Public,
		"GET /healthz": Public, "GET /readyz": Public, "GET /metrics": Public,

		"GET /consumer": cloud, "GET /api/words": cloud, "GET /api/rooms": cloud, "GET /api/history": cloud, "GET /api/status": cloud,
		"GET /topics/" + names.Words: cloud, "GET /topics/" + names.RoomWords: cloud,

		"GET /topics/": Topics,
		"POST /events": Publish,

		// The registry looks schemas up, and tests them, by POST.
		"POST /subjects/{subject}": Public, "POST /compatibility/": Public,
		"GET /schemas/": Public, "GET /mode": Public, "GET /associations/": Public,
	}
	for path, right := range map[string]Rights{
		"/api/hidden": Moderate, "/connect": Connectors, "/connectors": Connectors, "/connector-plugins": Connectors,
		"/subjects": Schemas, "/config": Schemas,
	} {
		rights[path], rights[path+"/"] = right, right
		if right == Schemas {
			rights["GET "+path], rights["GET "+path+"/"] = Public, Public
		}
	}
	return rights
}
