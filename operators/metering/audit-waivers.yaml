waivers: []
