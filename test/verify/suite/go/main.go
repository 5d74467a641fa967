// Two correct operators on controller-runtime, unless BUG names one of the mistakes in them.
// The argument, "database" or "note", picks one. Built-in kinds travel as protobuf.
package main

import (
	"context"
	"log"
	"os"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

var bug = os.Getenv("BUG")

func main() {
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{
		Metrics: metrics.Options{BindAddress: "0"},
		Client:  client.Options{Cache: &client.CacheOptions{Unstructured: true}},
	})
	if err == nil {
		err = map[string]func(ctrl.Manager) error{"database": addDatabases, "note": addNotes}[os.Args[1]](manager)
	}
	if err == nil {
		err = manager.Start(ctrl.SetupSignalHandler())
	}
	log.Fatal(err)
}

func empty(kind string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "verify.example.com/v1", "kind": kind}}
}

func textIn(object *unstructured.Unstructured, part string) string {
	text, _, _ := unstructured.NestedString(object.Object, part, "text")
	return text
}

func report(ctx context.Context, c client.Client, object *unstructured.Unstructured) error {
	if textIn(object, "status") == textIn(object, "spec") {
		return nil
	}
	object.Object["status"] = map[string]any{"text": textIn(object, "spec")}
	return c.Status().Update(ctx, object)
}
