apiVersion: v2
name: noticeboard
description: A page behind a generated password.
version: 1.0.0
