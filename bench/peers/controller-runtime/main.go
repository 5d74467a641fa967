// The benchmark's operators on controller-runtime. The last argument picks one: "widgets" or "pods".
package main

import (
	"flag"
	"log"

	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

func main() {
	address := flag.String("metrics-address", "127.0.0.1:0", "where to serve /metrics")
	flag.Parse()
	ctrl.SetLogger(zap.New())

	scheme := runtime.NewScheme()
	must(clientgoscheme.AddToScheme(scheme))
	addWidgets(scheme)
	options := ctrl.Options{
		Scheme:     scheme,
		Metrics:    metrics.Options{BindAddress: *address},
		Controller: config.Controller{MaxConcurrentReconciles: 16},
		Cache:      cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
		// Without it, a reconcile that runs ahead of the cache repeats a write.
		Client: client.Options{Cache: &client.CacheOptions{EnableReadYourWritesConsistency: new(true)}},
	}
	setUp := setUpPods
	if flag.Arg(0) != "pods" {
		options.Cache.ByObject, setUp = ownedOnly(), setUpWidgets
	}

	// This configuration has no client-side rate limit.
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), options)
	must(err)
	ctx := ctrl.SetupSignalHandler()
	must(setUp(ctx, manager))
	must(manager.Start(ctx))
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
