name: memcached-operator
owns: [Deployment, Service]
